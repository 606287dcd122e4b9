"""dtnet-max: a box tracker and a segmenter both follow every frame, and a learned switch picks the answer."""
