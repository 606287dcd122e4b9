"""FCT, the fully convolutional detection tracker of the DTNet paper."""
