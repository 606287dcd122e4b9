"""NoisyOTNet: an actor moves the box and a critic judges it, both trained by DDPG with parameter noise."""
