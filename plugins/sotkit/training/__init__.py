"""The training loop, losses, replay and checkpoints."""
