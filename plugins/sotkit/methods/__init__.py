"""One folder per tracking method, and what the methods share."""
