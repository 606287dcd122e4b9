"""vot-toolkit: workspace set-up and the TraX server."""
