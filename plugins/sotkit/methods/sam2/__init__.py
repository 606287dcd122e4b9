"""SAM 2.1 as a tracker: it segments the target in each frame, guided by a memory of earlier masks."""
