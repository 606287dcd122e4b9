"""Copies of a data set with changed pictures, and all else as it was."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from tqdm import tqdm

from sotkit import InputError
from sotkit.core.files import exclusive, read_text, replacing, write_text
from sotkit.core.frame_files import list_visible
from sotkit.core.frames import Pixels
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.copying.inventory import Inventory, Picture, frame_names
from sotkit_harness.execution.parallel import Failure, Parallelism
from sotkit_harness.media.decoding import decode, is_deep, pictures

RECORD = ".sotkit-copy.json"
RECORD_FORMAT = 1
_BATCH = 8
_SCRATCH = re.compile(r"\..+\.[0-9a-f]{8}(\.[^.]*)?")  # as release 0.3.0 left them when it was killed
_UNDOING = {2: 2, 3: 3, 4: 4, 5: 5, 6: 8, 7: 7, 8: 6}  # EXIF orientations


@dataclass(frozen=True)
class Copy:
    folder: Path
    change: Callable[[Pixels, Picture], Pixels]
    options: dict[str, Any]  # all that decides what `change` does
    jpeg_quality: int


@dataclass(frozen=True)
class _Batch:
    pictures: Sequence[Picture]
    sequence: AnnotatedSequence | None  # if it must be read in order


def write_copies(source: Inventory, out: Path, copies: Sequence[Copy], parallelism: Parallelism) -> str:
    """Only missing files are written, so a stopped run resumes and no file is ever replaced. Returns a summary."""
    for copy in copies:
        if not {(place := copy.folder.resolve()), *place.parents}.isdisjoint(source.originals):
            raise InputError(f"{copy.folder} lies within the data set; give a folder outside it")
    with ExitStack() as stack:
        for folder in (out, *(copy.folder for copy in copies)):
            stack.enter_context(exclusive(folder))
        return _write_missing(source, copies, parallelism)


def _write_missing(source: Inventory, copies: Sequence[Copy], parallelism: Parallelism) -> str:
    origin = {"format": RECORD_FORMAT, "source": source.stamp()}
    if any(map(is_deep, {item.name: item for item in source.read_in_order.values()}.values())):
        origin["levels"] = "steady"  # release 0.3.0 chose them frame by frame
    records = [origin | {"options": copy.options} for copy in copies]
    for copy, record in zip(copies, records, strict=True):
        _check_destination(copy.folder, record)
    total, written = len(source.pictures) * len(copies), 0
    with (
        parallelism.workers(3 * total, total // _BATCH) as workers,
        tqdm(total=total, unit="image", leave=False, disable=None) as progress,
    ):
        for copy, record in zip(copies, records, strict=True):
            _prepare(source, copy.folder, record)
            missing = [picture for picture in source.pictures if not os.path.lexists(copy.folder / picture.name)]
            progress.update(len(source.pictures) - len(missing))
            for batch, result in workers.run(partial(_write_batch, copy), _batches(source, missing)):
                if isinstance(result, Failure):
                    raise InputError(result.message)
                progress.update(len(batch.pictures))
            written += len(missing)
            # These come last, so that no harness takes an unfinished copy for a data set.
            for name, file in source.other_files.items():
                if not os.path.lexists(target := copy.folder / name):
                    with replacing(target) as scratch:
                        shutil.copyfile(file, scratch)
    return f"images written: {written}; already there: {total - written}"


def _check_destination(folder: Path, record: dict[str, Any]) -> None:
    if other := next((parent for parent in folder.resolve().parents if (parent / RECORD).exists()), None):
        raise InputError(f"{other} already holds a copy of a data set; give another folder")
    if (folder / RECORD).exists():
        earlier: dict[str, Any] = {}
        with suppress(ValueError, TypeError):
            earlier = dict(json.loads(read_text(folder / RECORD)))
        if earlier != record:
            same_options = earlier.get("options") == record["options"]
            cause = "of other or since changed files" if same_options else "made with other options"
            raise InputError(f"{folder} holds a copy {cause}; delete it or give another folder")
    elif folder.exists() and list_visible(folder):
        raise InputError(f"{folder} is not empty; give a new folder")


def _prepare(source: Inventory, folder: Path, record: dict[str, Any]) -> None:
    if not (resumed := (folder / RECORD).exists()):
        write_text(folder / RECORD, json.dumps(record, indent=1) + "\n")
    for name in source.folders:
        (place := folder / name).mkdir(parents=True, exist_ok=True)
        for path in place.glob(".*") if resumed else ():
            if _SCRATCH.fullmatch(path.name):
                path.unlink()


def _batches(source: Inventory, missing: Sequence[Picture]) -> Iterator[_Batch]:
    for _, group in groupby(missing, lambda picture: id(source.read_in_order.get(picture.file))):
        listed = list(group)
        if sequence := source.read_in_order.get(listed[0].file):
            yield _Batch(listed, sequence)
        else:
            yield from (_Batch(listed[start : start + _BATCH], None) for start in range(0, len(listed), _BATCH))


def _write_batch(copy: Copy, batch: _Batch) -> None:
    if not (sequence := batch.sequence):
        for picture in batch.pictures:
            _save(copy, picture, decode(picture.file), _orientation(picture.file))
        return
    wanted = {picture.name if sequence.video else picture.file: picture for picture in batch.pictures}
    for name, pixels in zip(frame_names(sequence), pictures(sequence), strict=True):
        if name in wanted:
            _save(copy, wanted[name], pixels, None if sequence.video else _orientation(name))


def _orientation(file: Path) -> int | None:
    with suppress(UnidentifiedImageError), Image.open(file) as image:  # Pillow does not know all TIFFs
        return image.getexif().get(ExifTags.Base.Orientation)
    return None


def _save(copy: Copy, picture: Picture, upright: Pixels, orientation: int | None) -> None:
    image, options = Image.fromarray(copy.change(upright, picture)), dict[str, Any]()
    # Some readers heed an EXIF rotation and some do not. Stored as in the source, the boxes fit for the same ones.
    if orientation in _UNDOING:
        image.getexif()[ExifTags.Base.Orientation] = _UNDOING[orientation]
        ImageOps.exif_transpose(image, in_place=True)
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    if picture.name.suffix.lower() in (".jpg", ".jpeg"):
        options |= {"quality": copy.jpeg_quality, "subsampling": "4:4:4"}  # subsampling would smooth coloured noise
    with replacing(copy.folder / picture.name) as scratch:
        image.save(scratch, lossless=True, **options)
