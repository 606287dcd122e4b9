"""The shared backbone, crops, RoI pooling, devices and the compiled runtime."""
