"""Following a target from frame to frame: where to look, which candidate to believe, and how to find it again."""
