"""The recipe that trains the shared backbone."""
