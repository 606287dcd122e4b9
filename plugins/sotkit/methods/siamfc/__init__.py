"""SiamFC: cross-correlation with the first template over a scale pyramid."""
