"""GOTURN: regression from the previous and the current frame (Held, Thrun and Savarese, 2016)."""
