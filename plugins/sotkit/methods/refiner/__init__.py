"""Training of the refiner, which gives any tracker tight boxes and masks."""
