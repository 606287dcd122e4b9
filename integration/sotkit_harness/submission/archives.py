"""The archives that leaderboards take, and their validation."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sotkit import InputError
from sotkit.core.boxes import Floats
from sotkit.core.files import MAX_TEXT_BYTES
from sotkit.data.layouts import LAYOUTS, Submission
from sotkit.data.sequences import AnnotatedSequence

SUBMISSIONS = [submission for layout in LAYOUTS for submission in layout.submissions]
_MAX_FILES, _MAX_BYTES = 20_000, 2**30
_REPEATED_FILE = re.compile(r"(?P<sequence>[^/]+)/(?P=sequence)_(?P<kind>00[1-3]|time)\.txt")
_FLAT_FILE = re.compile(r"(?P<sequence>[^/]+)(?P<kind>)\.txt")
_NUMBER = r" *[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)? *"
_ROW = re.compile(f"{_NUMBER}(,{_NUMBER})*", re.ASCII)


@dataclass(frozen=True)
class Verdict:
    submission: Submission
    sequences: int
    problems: list[str]


def incompleteness(submission: Submission, names: Sequence[str]) -> Iterator[str]:
    """What keeps these sequences from being the whole test set."""
    if submission.sequences:
        yield from _differences(names, submission.sequences, f"the test set of {submission.name}")
    elif len(names) != submission.size:
        yield f"it has {len(names)} sequences, but {submission.name}'s test set has {submission.size}"


def _differences(names: Sequence[str], expected: Sequence[str], whole: str) -> Iterator[str]:
    if missing := sorted({*expected} - {*names}):
        yield f"it lacks {len(missing)} of the {len(expected)} sequences of {whole}, such as {missing[0]}"
    if extra := sorted({*names} - {*expected}):
        yield f"{len(extra)} of its sequences are not in {whole}, such as {extra[0]}"


def validate(
    path: Path, partial: bool, submission: Submission | None = None, sequences: Sequence[AnnotatedSequence] = ()
) -> Verdict:
    """With the test set's `sequences`, names, row counts and first boxes are checked against them."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [item for item in archive.infolist() if not item.is_dir()]
            sizes = [item.file_size for item in members]
            if len(sizes) > _MAX_FILES or sum(sizes) > _MAX_BYTES or max(sizes, default=0) > MAX_TEXT_BYTES:
                raise InputError(f"{path} is over the limit of {_MAX_FILES} files, 64 MB a file or 1 GB in all")
            names = [item.filename for item in members]
            submission = submission or _guess_submission(names)
            files, problems = _sort_files(names, submission)
            known = {sequence.name: sequence for sequence in sequences}
            if files and known:
                problems += _differences(list(files), list(known), "the given folder")
            if files and not partial:
                problems += incompleteness(submission, list(files))
            for name, kinds in files.items():
                try:
                    _check_sequence(name, {kind: (file, archive.read(file)) for kind, file in kinds.items()}, known)
                except InputError as error:
                    problems.append(str(error))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is not a zip file that can be read: {error}") from None
    return Verdict(submission, len(files), problems or ([] if files else ["it holds no results"]))


def _guess_submission(names: Sequence[str]) -> Submission:
    """The first whose sequences are named as most of the files are."""
    stems = [Path(name).stem for name in names]

    def fits(submission: Submission) -> bool:
        if submission.has_repetitions and any(map(_REPEATED_FILE.fullmatch, names)):
            return True
        return 2 * sum(re.fullmatch(submission.name_pattern, stem) is not None for stem in stems) > len(stems)

    return next(filter(fits, SUBMISSIONS), SUBMISSIONS[-1])


def _sort_files(names: Sequence[str], submission: Submission) -> tuple[dict[str, dict[str, str]], list[str]]:
    """The files by sequence and kind, and the problems of their names."""
    pattern, form = _FLAT_FILE, "SEQUENCE.txt"
    if submission.has_repetitions:
        pattern, form = _REPEATED_FILE, "SEQUENCE/SEQUENCE_001.txt or SEQUENCE/SEQUENCE_time.txt"
    files: dict[str, dict[str, str]] = {}
    problems = []
    for name in names:
        if not (match := pattern.fullmatch(name)):
            problems.append(f"{name!r} is not named {form}, with no enclosing folder")
        elif match["kind"] in files.setdefault(match["sequence"], {}):
            problems.append(f"{name} is there twice")
        else:
            files[match["sequence"]][match["kind"]] = name
    if submission.matches_parts_of_names:
        listing = "\n".join(f"{name}.txt" for name in files)
        doubled = (name for name in files if listing.count(f"{name}.txt") > 1)
        problems += [
            f"{name}.txt is also part of another name, so the server would score it as empty" for name in doubled
        ]
    return files, problems


def _check_sequence(name: str, files: Mapping[str, tuple[str, bytes]], known: Mapping[str, AnnotatedSequence]) -> None:
    if "" not in files and not {"001", "time"} <= files.keys():
        raise InputError(f"{name} needs both {name}_001.txt and {name}_time.txt")
    frames = known[name].length if name in known else 0
    for kind, (file, content) in sorted(files.items()):
        # got10k writes a column of times per repetition, and pytracking one for all.
        rows = _read_rows(file, content, content.partition(b"\n")[0].count(b",") + 1 if kind == "time" else 4)
        if name in known and known[name].ignores_extra_results:
            rows = rows[:frames]
        if len(rows) != (frames := frames or len(rows)):
            raise InputError(f"{file} has {len(rows)} rows for {frames} frames")
        if (rows[:, 0 if kind == "time" else 2 :] < 0).any():
            raise InputError(f"{file} holds a negative {'time' if kind == 'time' else 'width or height'}")
        if kind != "time" and name in known and np.abs(rows[0] - known[name].boxes[0]).max() > 1:
            raise InputError(f"{file} does not start with the given box, as x,y,w,h")


def _read_rows(file: str, content: bytes, columns: int) -> Floats:
    """As strictly as a server may read them."""
    rows = []
    for number, line in enumerate(content.decode("latin-1").rstrip().splitlines(), 1):
        row = (
            [float(field) for field in line.split(",")]
            if line.count(",") == columns - 1 and _ROW.fullmatch(line)
            else []
        )
        if not row or not all(map(math.isfinite, row)):
            cause = "a byte order mark" if content.startswith(b"\xef\xbb\xbf") else repr(line[:60])
            raise InputError(f"{file}, line {number}: expected {columns} finite numbers between commas, found {cause}")
        rows.append(row)
    if not rows:
        raise InputError(f"{file} is empty")
    return np.array(rows)
