"""Cheap trackers for the harness tests, and the scenes that they can follow."""

import time

import numpy as np
from PIL import Image

import sotkit
from sotkit.core import masks

SIZE = 160, 120


def paint(path, *layers):
    """Saves a dark frame with each mask in its own colour channel."""
    pixels = np.zeros((*SIZE[::-1], 3), np.uint8)
    for channel, mask in enumerate(layers):
        pixels[mask, channel] = 255
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, "PNG")  # whatever the suffix, so that the pixels are exact


def corner(x, y):
    """An L in a 30x20 box: it shows a mask that was turned, shifted or filled."""
    mask = masks.empty(SIZE)
    mask[y : y + 20, x : x + 8] = mask[y + 12 : y + 20, x : x + 30] = True
    return mask


class Boxes(sotkit.Tracker):
    """Finds the colour channel that the first box held. While it is gone, the tracker is lost."""

    def start(self, frame, box, rng):
        x, y, w, h = box.astype(int)
        self.channel = frame.pixels()[y : y + h, x : x + w].sum(axis=(0, 1)).argmax()

    def locate(self, frame, box):
        mask = frame.pixels()[..., self.channel] > 127
        if not mask.any():
            return sotkit.Estimate(box, 0.1, lost=True)
        return sotkit.Estimate(masks.enclosing_box(mask), 0.9, mask=mask)


class Masks(Boxes):
    gives_masks = True

    def start_masked(self, frame, box, mask, rng):
        self.start(frame, box, rng)
        seen = self.locate(frame, box).mask
        assert mask is None or (mask == seen).all()
        return seen


class Sluggish(Boxes):
    def accept(self, frame, estimate):
        time.sleep(0.12)


class Patch(sotkit.Tracker):
    """Stays where it is, with a mask."""

    gives_masks = True

    def start(self, frame, box, rng):
        pass

    def start_masked(self, frame, box, mask, rng):
        return masks.filled(box, frame.size)

    def locate(self, frame, box):
        return sotkit.Estimate(box, 0.9, mask=masks.filled(box, frame.size))


class NotesHooks:
    """Adds the name of each optional hook that is called to a tracker's `calls`."""

    def accept(self, frame, estimate):
        self.calls.append("accept")

    def observe(self, frame, box):
        self.calls.append("observe")

    def resume(self, frame, box):
        self.calls.append("resume")
