"""ATOM: an online classifier finds the target, and ascent on a predicted IoU fits the box."""
