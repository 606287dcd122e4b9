"""vot-toolkit: workspace set-up, the TraX server, and repairs to the toolkit's experiments."""

SERVER = "sotkit_harness.vot.server"
TRACKER_VARIABLE = "SOTKIT_TRACKER"
SETTINGS_VARIABLE = "SOTKIT_SETTINGS"
ABSENCE_PROPERTY = "sotkit.absence"  # on a new object: its experiment scores absence, so report it
REGISTRY = "trackers.ini"
BLOCK_BEGIN, BLOCK_END = "# Written by `sotkit vot init`, which replaces this block.\n", "# End of sotkit's block.\n"
