"""CFNet: SiamFC with a correlation filter on a running template."""
