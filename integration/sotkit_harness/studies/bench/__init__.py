"""`sotkit bench`: speed and accuracy, measured as users meet them."""
