"""`sotkit submit` and `sotkit validate`: archives for the leaderboards."""
