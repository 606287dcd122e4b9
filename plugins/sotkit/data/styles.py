"""Paintings, whose style is transferred to training data."""

from pathlib import Path

import cv2
import numpy as np

from sotkit.core.errors import InputError
from sotkit.core.frame_files import IMAGE_SUFFIXES
from sotkit.core.frames import Frame, Pixels

STYLE_SIDE = 256  # it sets the size of the strokes


def read_styles(folder: Path) -> list[Path]:
    """The images in a folder and below it, each seen to be readable."""
    if not folder.is_dir():
        raise InputError(f"the style folder {folder} does not exist")
    files = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)
    if not files:
        raise InputError(f"the style folder {folder} holds no images")
    for file in files:
        Frame(file)
    return files


def load_style(path: Path) -> Pixels:
    """The middle square of a painting."""
    frame = Frame(path)
    side = min(frame.size)
    left, top = ((length - side) // 2 for length in frame.size)
    square = frame.region(left, top, left + side, top + side)
    return np.asarray(cv2.resize(square, (STYLE_SIDE, STYLE_SIDE), interpolation=cv2.INTER_AREA), np.uint8)
