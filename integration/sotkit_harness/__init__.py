"""What faces outward: harness adapters, evaluation and the command line."""
