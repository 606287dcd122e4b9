"""What the adapters to other people's harnesses and trackers share."""
