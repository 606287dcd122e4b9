"""One view of an image, whatever form it came in."""

import os
from collections.abc import Hashable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from sotkit.core.boxes import Size
from sotkit.core.errors import InputError

Pixels = NDArray[np.uint8]
MAX_SIDE = 16384


def open_image(path: str | os.PathLike[str]) -> Image.Image:
    """Decode an image file and turn it upright."""
    try:
        with open(path, "rb") as file:
            image = Image.open(file)
            _check_size(image.size)
            image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = "not an image file" if isinstance(error, UnidentifiedImageError) else getattr(error, "strerror", None)
        raise InputError(f"cannot read image {path}: {reason or error}") from error
    return image


def _check_size(size: Size) -> None:
    if min(size) == 0:
        raise InputError(f"the image is empty ({size[0]}x{size[1]})")
    if max(size) > MAX_SIDE:
        raise InputError(f"the image is {size[0]}x{size[1]}; the limit is {MAX_SIDE} pixels a side")


class Frame:
    """An image that is converted to 8-bit RGB only where it is read, so that a large frame costs no more."""

    def __init__(self, image: "ImageLike") -> None:
        self.cache: dict[Hashable, Any] = {}  # what trackers have computed from this frame, for sharing
        if isinstance(image, Frame):
            image = image._given
        elif isinstance(image, str | os.PathLike):
            image = open_image(image)
        self._given: Image.Image | NDArray[Any] = image
        self._image: Image.Image | NDArray[Any]
        if isinstance(image, Image.Image):
            self._image = _decoded(image)
        elif isinstance(image, np.ndarray):
            self._image = image
        else:
            raise InputError(f"an image must be a PIL image, a numpy array or a path, not {type(image).__name__}")

        self._is_bgr = False
        if isinstance(self._image, Image.Image):
            self.size: Size = self._image.size
        else:
            self._image = _with_channels(self._image)
            self.size = (self._image.shape[1], self._image.shape[0])
            self._unused_bits = _unused_bits(self._image)
            # The usual view of OpenCV's frames is slow to read, but what it shows is not.
            if self._image.strides[1:] == (3, -1) and self._image.shape[2] == 3:
                self._image, self._is_bgr = self._image[..., ::-1], True
        _check_size(self.size)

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
        if not is_whole and image.flags.c_contiguous and image.dtype.isnative:  # OpenCV would copy any other array
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST_EXACT).reshape(*size[::-1], -1)
        elif not is_whole:
            rows, columns = ((2 * np.arange(n) + 1) * pixels.shape[i] // (2 * n) for i, n in enumerate(size[::-1]))
            pixels = pixels[rows[:, None], columns]
        if self._is_bgr:
            return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
        if pixels.dtype != np.uint8:
            pixels = np.minimum(pixels >> (8 - self._unused_bits), 255).astype(np.uint8)
        return pixels[..., :3] if pixels.shape[2] >= 3 else np.repeat(pixels[..., :1], 3, axis=2)

    def pixels(self) -> Pixels:
        return self.region(0, 0, *self.size)


ImageLike = Frame | Image.Image | NDArray[Any] | str | os.PathLike[str]


def _decoded(image: Image.Image) -> Image.Image | NDArray[Any]:
    try:
        image.load()
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot read image {getattr(image, 'filename', '')}: {error}") from error
    if image.mode == "F":
        raise InputError("the image holds floating-point pixels; give 8-bit or 16-bit ones")
    # PIL's own conversion of 16-bit grey would clip it to white.
    return np.asarray(image).clip(0, 65535).astype(np.uint16) if image.mode.startswith("I") else image


def _with_channels(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.dtype.kind != "u" or pixels.dtype.itemsize > 2:
        raise InputError(f"an image array must be uint8 or uint16, not {pixels.dtype}")
    if pixels.ndim == 2:
        return pixels[..., None]
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4:
        raise InputError(f"an image array must have shape (h, w) or (h, w, 1 to 4), not {pixels.shape}")
    return pixels


def _unused_bits(pixels: NDArray[Any]) -> int:
    """Cameras store 10, 12 or 14 bits in 16; scaled as 16, those frames would be nearly black."""
    if pixels.dtype == np.uint8:
        return 0
    step = max(1, min(pixels.shape[:2]) // 128)
    used = int(pixels[::step, ::step, :3].max(initial=0)).bit_length()
    return min(8, (16 - used) // 2 * 2)
