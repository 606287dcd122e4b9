"""One view of an image, whatever form it came in."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from sotkit.core.boxes import Size
from sotkit.core.errors import InputError
from sotkit.core.levels import Levels

Pixels = NDArray[np.uint8]
Derived = TypeVar("Derived")
MAX_SIDE = 16384
_DEEP_COLOUR = "sotkit deep colour"


def open_image(path: str | os.PathLike[str]) -> Image.Image:
    """Decode an image file and turn it upright."""
    try:
        with open(path, "rb") as file:
            image = Image.open(file)
            _check_size(image.size)
            # PIL keeps only the high byte of 16-bit colour, so `_read` must know that there was another.
            image.info[_DEEP_COLOUR] = image.mode.startswith("RGB") and bool(re.search(";16[BLN]", str(image.tile)))
            image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = "not an image file" if isinstance(error, UnidentifiedImageError) else getattr(error, "strerror", None)
        raise InputError(f"cannot read image {path}: {reason or error}") from error
    return image


def _read(path: str | os.PathLike[str]) -> Image.Image | NDArray[Any]:
    try:
        image = open_image(path)
    except InputError as error:
        if isinstance(error.__cause__, UnidentifiedImageError) and (floats := _float_tiff(path)) is not None:
            return floats
        raise
    if image.info.pop(_DEEP_COLOUR):
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB)
        if pixels is None:
            raise InputError(f"cannot read the 16-bit colour image {path}")
        return pixels
    return image


def _float_tiff(path: str | os.PathLike[str]) -> NDArray[Any] | None:
    """Pillow cannot read doubles or float colour."""
    data = np.fromfile(path, np.uint8)
    if data[:4].tobytes() not in TiffImagePlugin.PREFIXES:
        return None
    with suppress(cv2.error):
        if (pixels := cv2.imdecode(data, cv2.IMREAD_UNCHANGED)) is not None:
            return pixels[..., 2::-1] if pixels.ndim == 3 else pixels
    return None


def _check_size(size: Size) -> None:
    if min(size) == 0:
        raise InputError(f"the image is empty ({size[0]}x{size[1]})")
    if max(size) > MAX_SIDE:
        raise InputError(f"the image is {size[0]}x{size[1]}; the limit is {MAX_SIDE} pixels a side")


class Frame:
    """An image that is converted to 8-bit RGB only where it is read, so that a large frame costs no more."""

    def __init__(self, image: "ImageLike", levels: Levels | None = None) -> None:
        """`levels` map pixels of more than 8 bits; by default they are chosen from this picture alone."""
        self._derived: dict[Callable[[Frame], Any], Any] = {}
        if isinstance(image, Frame):
            levels, image = levels or image._levels, image._given
        elif isinstance(image, str | os.PathLike):
            image = _read(image)
        self._given: Image.Image | NDArray[Any] = image
        self._image: Image.Image | NDArray[Any]
        if isinstance(image, Image.Image):
            self._image = _decoded(image)
        elif isinstance(image, np.ndarray):
            self._image = image
        else:
            raise InputError(f"an image must be a PIL image, a numpy array or a path, not {type(image).__name__}")

        self._is_bgr = False
        self._levels: Levels | None = levels
        if isinstance(self._image, Image.Image):
            self.size: Size = self._image.size
        else:
            self._image = _with_channels(self._image)
            self.size = (self._image.shape[1], self._image.shape[0])
            # The usual view of OpenCV's frames is slow to read, but what it shows is not.
            if self._image.strides[1:] == (3, -1) and self._image.shape[2] == 3 and self.deep_pixels is None:
                self._image, self._is_bgr = self._image[..., ::-1], True
        _check_size(self.size)

    @property
    def deep_pixels(self) -> NDArray[Any] | None:
        """The array, (h, w, channels), if it is of another type than uint8."""
        return self._image if isinstance(self._image, np.ndarray) and self._image.dtype != np.uint8 else None

    def derived(self, kind: Callable[["Frame"], Derived]) -> Derived:
        """`kind(self)`, made once. That is how targets and experts share what they compute from a frame."""
        if kind not in self._derived:
            self._derived[kind] = kind(self)
        return self._derived[kind]

    def region(self, left: int, top: int, right: int, bottom: int, step: int = 1) -> Pixels:
        """RGB pixels of a rectangle inside the frame: the middle one of each whole square of `step` pixels.

        The result may be a view: do not write to it.
        """
        size = (right - left) // step, (bottom - top) // step
        return self._sample((left, top, left + size[0] * step, top + size[1] * step), size)

    def thumbnail(self, side: int) -> Pixels:
        """The whole frame on a square grid of single pixels, at a fixed cost. `side` is a power of two."""
        return self._sample((0, 0, *self.size), (side, side))

    def _sample(self, corners: tuple[int, int, int, int], size: Size) -> Pixels:
        left, top, right, bottom = corners
        is_whole = size == (right - left, bottom - top)
        if isinstance(image := self._image, Image.Image):
            part = image.crop(corners) if is_whole else image.resize(size, Image.Resampling.NEAREST, corners)
            return np.asarray(part if part.mode == "RGB" else part.convert("RGBA").convert("RGB"))
        pixels = image[top:bottom, left:right]
        if not is_whole and image.flags.c_contiguous and image.dtype == np.uint8:  # OpenCV would copy any other array
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST_EXACT).reshape(*size[::-1], -1)
        elif not is_whole:
            rows, columns = ((2 * np.arange(n) + 1) * pixels.shape[i] // (2 * n) for i, n in enumerate(size[::-1]))
            pixels = pixels[rows[:, None], columns]
        if self._is_bgr:
            return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
        if pixels.dtype != np.uint8:
            self._levels = self._levels or Levels.of(image)
            pixels = self._levels.apply(pixels)
        return pixels[..., :3] if pixels.shape[2] >= 3 else np.repeat(pixels[..., :1], 3, axis=2)

    def pixels(self) -> Pixels:
        return self.region(0, 0, *self.size)


ImageLike = Frame | Image.Image | NDArray[Any] | str | os.PathLike[str]


def _decoded(image: Image.Image) -> Image.Image | NDArray[Any]:
    try:
        image.load()
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot read image {getattr(image, 'filename', '')}: {error}") from error
    # PIL's own conversion of deep grey would clip it to white.
    return np.asarray(image) if image.mode.startswith(("I", "F")) else image


def _with_channels(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.dtype.kind not in "uif":
        raise InputError(f"an image array must hold integers or floats, not {pixels.dtype}")
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4:
        raise InputError(f"an image array must have shape (h, w) or (h, w, 1 to 4), not {pixels.shape}")
    return pixels
