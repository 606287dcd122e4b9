"""Mapping deep pixels (16-bit, float, thermal counts) to the 8 bits that trackers see."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sotkit.core import boxes
from sotkit.core.boxes import Floats

_FULL_SCALES = (1, *(2**bits for bits in range(8, 17, 2)))  # what cameras and programs use for white
_SAMPLES = 48  # per side
_OUTLIERS = 0.5  # per cent at each end, such as dead and hot pixels
_SURROUNDINGS = 3  # times the target's sides
_REACH = 1.5  # how far a band goes beyond that of the surroundings, in widths of that
_GLIDE = 0.1  # per frame


@dataclass(frozen=True)
class Levels:
    """The values that become black and white."""

    low: float
    high: float

    @classmethod
    def of(cls, pixels: NDArray[Any], box: Floats | None = None) -> "Levels":
        """The usual full scale, if the picture makes good use of it. Else the band that it lies in."""
        bands = _Bands.of(pixels, box)
        full = next((scale for scale in _FULL_SCALES if bands.whole.high <= scale), 0)
        is_ordinary = bands.whole.low >= 0 and bands.whole.width >= full / 4 and bands.useful.width >= full / 8
        return cls(0, full) if full and (is_ordinary or not bands.useful.width) else bands.useful

    @property
    def width(self) -> float:
        return self.high - self.low

    def following(self, pixels: NDArray[Any], box: Floats | None) -> "Levels":
        """The levels for the next frame. They stay as they are until the picture outgrows them or fades."""
        band = _Bands.of(pixels, box).useful
        if not band.width:  # a blank frame says nothing
            return self
        middle = (band.low + band.high) / 2
        if band.width < self.width / 12 and self.low <= middle <= self.high:
            low, high = band.low, band.high
        elif self.low <= middle <= self.high or (band.low < self.low and self.high < band.high):
            slack = self.width / 10
            low, high = min(self.low, band.low + slack), max(self.high, band.high - slack)
        else:  # the sensor's offset has jumped
            return Levels.of(pixels, box)
        rate = _GLIDE if self.width else 1
        return Levels(self.low + rate * (low - self.low), self.high + rate * (high - self.high))

    def apply(self, pixels: NDArray[Any]) -> NDArray[np.uint8]:
        values = pixels.astype(np.result_type(pixels.dtype, np.float32))
        scaled = (values.clip(self.low, self.high) - self.low) * (256 / (self.width or 1))
        return np.nan_to_num(np.minimum(scaled, 255), copy=False).astype(np.uint8)


class _Bands(NamedTuple):
    whole: Levels
    useful: Levels  # without values that would flatten the target and its surroundings, such as those of the sun

    @classmethod
    def of(cls, pixels: NDArray[Any], box: Floats | None) -> "_Bands":
        whole = _band(pixels) or Levels(0, 0)
        if box is None:
            return cls(whole, whole)
        around = boxes.from_centre(boxes.centre(box), _SURROUNDINGS * box[2:])
        parts = [_band(_within(pixels, region)) or whole for region in (box, around)]
        near = Levels(min(part.low for part in parts), max(part.high for part in parts))
        whole = Levels(min(whole.low, near.low), max(whole.high, near.high))
        reach = _REACH * (near.width or whole.width)
        return cls(whole, Levels(max(whole.low, near.low - reach), min(whole.high, near.high + reach)))


def _within(pixels: NDArray[Any], box: Floats) -> NDArray[Any]:
    left, top, right, bottom = np.maximum([*box[:2], *(box[:2] + box[2:] + 1)], 0).astype(int)
    return pixels[top:bottom, left:right]


def _band(pixels: NDArray[Any]) -> Levels | None:
    rows, columns = (max(side // _SAMPLES, 1) for side in pixels.shape[:2])
    sample = pixels[::rows, ::columns, : 3 if pixels.shape[2] >= 3 else 1]
    values = np.sort(sample[np.isfinite(sample)])
    skipped = int(len(values) * _OUTLIERS / 100)
    return Levels(float(values[skipped]), float(values[-1 - skipped])) if len(values) else None
