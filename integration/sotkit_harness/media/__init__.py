"""Pictures in and out: decoding, cameras, drawing, video, and the generated clip."""
