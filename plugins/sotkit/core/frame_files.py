"""Listing a folder's images."""

import os
from pathlib import Path

from natsort import natsorted

from sotkit.core.errors import InputError
from sotkit.core.frame_order import in_time_order

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm"})


def list_visible(folder: Path) -> list[Path]:
    """A folder's entries in numeric order, without the hidden files that file managers leave."""
    return [folder / name for name in natsorted(os.listdir(folder)) if not name.startswith(".")]


def list_images(folder: Path) -> list[Path]:
    """Images with any names, such as stills."""
    return [path for path in list_visible(folder) if path.suffix.lower() in IMAGE_SUFFIXES]


def list_frames(folder: Path) -> list[Path]:
    """The frames of one clip, in the order in which they were taken. Names that leave it open are an error."""
    try:
        return in_time_order(list_images(folder))
    except InputError as error:
        raise InputError(f"the names of the frames in {folder} do not give their order: {error}") from None
