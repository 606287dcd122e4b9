"""The refiner as a tracker of its own, and its training loss."""
