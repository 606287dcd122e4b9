"""The tables and pages that all reports are made of."""
