"""DTNet: a learned switch between expert trackers."""
