"""Pictures in and out: decoding, live sources, drawing, video, and the generated clip."""
