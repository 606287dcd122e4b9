"""Image files that hold several frames: TIFF stacks and animations."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from sotkit.core.errors import InputError
from sotkit.core.frames import MAX_SIDE, Frame

# Not JPEG, whose further pictures are previews, gain maps or a second eye's view.
PAGED_SUFFIXES = frozenset({".tif", ".tiff", ".gif", ".png", ".apng", ".webp"})
_FAULTS = (OSError, ValueError, SyntaxError, EOFError, TypeError, IndexError, KeyError, struct.error)
_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101  # a TIFF tag, and its bits


def has_pages(path: Path) -> bool:
    """Whether there are several. A file that cannot be read has not; whoever reads it will report that."""
    if path.suffix.lower() not in PAGED_SUFFIXES:
        return False
    try:
        with Image.open(path) as image:
            return image.format != "MPO" and any(count > 1 for count, _ in enumerate(_frame_pages(image), 1))
    except UnidentifiedImageError:
        return _is_tiff(path) and cv2.imcount(str(path), cv2.IMREAD_UNCHANGED) > 1
    except (*_FAULTS, Image.DecompressionBombError):
        return False


def read_pages(path: Path) -> Iterator[Frame]:
    """All frames of an image file, which may be just one."""
    if path.suffix.lower() not in PAGED_SUFFIXES:
        yield Frame(path)
        return
    with _naming(path):
        try:
            image = Image.open(path)
        except UnidentifiedImageError:
            count = cv2.imcount(str(path), cv2.IMREAD_UNCHANGED) if _is_tiff(path) else 0
            yield from (_deep_page(path, page) for page in range(count)) if count else [Frame(path)]
            return
        with image:
            if image.format == "MPO" or not (image.format == "TIFF" or getattr(image, "is_animated", False)):
                yield Frame(path)
                return
            for page in _frame_pages(image):
                if max(image.size) > MAX_SIDE:
                    raise ValueError(f"page {page + 1} is over the limit of {MAX_SIDE} pixels a side")
                is_deep_colour = image.mode.startswith("RGB") and re.search(";16[BLN]", str(image.tile))
                if is_deep_colour and image.format == "TIFF":
                    yield _deep_page(path, page)
                else:
                    yield Frame(ImageOps.exif_transpose(image))  # a copy, which the next page leaves alone


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_FAULTS, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read image {path}: {getattr(error, 'strerror', None) or error}") from error


def _frame_pages(image: Image.Image) -> Iterator[int]:
    """Turns to each page that is a frame, and gives its index."""
    page = 1 if image.info.get("default_image") else 0  # an APNG's picture for viewers that do not animate
    while True:
        try:
            image.seek(page)
        except EOFError:
            _check_end(image, page)
            return
        tags = image.tag_v2 if isinstance(image, TiffImagePlugin.TiffImageFile) else {}
        if not tags.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK:
            yield page
        page += 1


def _check_end(image: Image.Image, pages: int) -> None:
    """Pillow ends without an error at a page that it cannot find."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        stated = re.match(r"(?s)ImageJ=.*?\bimages=(\d+)", str(image.tag_v2.get(TiffImagePlugin.IMAGEDESCRIPTION)))
        if stated and pages < int(stated[1]):
            raise ValueError(f"ImageJ has listed only {pages} of its {stated[1]} pages; save it as an image sequence")
        is_short = image.tag_v2.next != 0
    else:
        is_short = pages < getattr(image, "n_frames", 0)
    if is_short:
        raise ValueError(f"it is cut short after page {pages}")


def _is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in TiffImagePlugin.PREFIXES


def _deep_page(path: Path, page: int) -> Frame:
    """Pillow cannot read doubles or float colour, and keeps only the high byte of 16-bit colour."""
    is_read, pages = cv2.imreadmulti(str(path), page, 1, flags=cv2.IMREAD_UNCHANGED)
    if not is_read:
        raise InputError(f"cannot read page {page + 1} of {path}")
    return Frame(pages[0][..., 2::-1] if pages[0].ndim == 3 else pages[0])
