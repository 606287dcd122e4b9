"""`sotkit corrupt` and `sotkit stylize`: copies of a data set with changed pictures."""
