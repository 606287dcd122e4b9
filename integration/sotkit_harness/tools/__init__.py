"""The smaller commands: track, demo, list and export, and what `sotkit train` needs from here."""
