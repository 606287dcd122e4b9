"""Data set readers, and the pairs and clips that are made from them."""
