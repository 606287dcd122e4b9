"""Running trackers over sequences, on any number of workers, and storing the runs."""
