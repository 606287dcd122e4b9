"""`sotkit eval`: data sets, their scoring rules, and the report."""
