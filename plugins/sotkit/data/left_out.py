"""Telling the user about footage that is under a folder, but not among its sequences."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from natsort import natsorted

from sotkit.core.frame_files import IMAGE_SUFFIXES
from sotkit.data.layouts import LAYOUTS, VIDEO_SUFFIXES, VIDEOS, Folder, Listed
from sotkit.data.sequences import DEPTH

_NAMED = 3
_SEARCHED_DEPTH = DEPTH + 2


def a_few(items: Sequence[str], separator: str = "; ") -> str:
    rest = [f"and {len(items) - _NAMED} more"] if len(items) > _NAMED else []
    return separator.join([*items[:_NAMED], *rest])


def find_left_out(root: Path, listed: Sequence[Listed]) -> list[str]:
    """A sentence for each reason. `listed` are the sequences of all subsets."""
    by_reason: dict[str, list[str]] = {}
    if root.is_dir():
        for path, reason in _walk(root, 0, {item.place for item in listed}, {item.name for item in listed}):
            by_reason.setdefault(reason, []).append(str(path if path == root else path.relative_to(root)))
    return [f"left out, {reason}: {a_few(names, ', ')}" for reason, names in by_reason.items()]


def _walk(path: Path, depth: int, taken: set[Path], names: set[str]) -> Iterator[tuple[Path, str]]:
    if path in taken:
        return
    try:
        folder = Folder(path)
    except OSError as error:
        yield path, f"as it cannot be read ({error.strerror})"
        return
    too_deep = f"as more than {DEPTH} folders deep"
    found = next((item for layout in LAYOUTS for item in layout.list_folder(folder)), None)
    if found and (depth > DEPTH or found.place == path):
        if found.same_as not in names:
            is_unnamed = depth <= DEPTH and found.layout.index_file
            yield path, f"as not named in {found.layout.index_file}" if is_unnamed else too_deep
        return
    annotated = {item.place for item in VIDEOS.list_folder(folder)}
    entries = [path / name for name in natsorted(folder.entries)]
    if sum(entry.suffix.lower() in IMAGE_SUFFIXES for entry in entries) > 1:
        yield path, "as images without an annotation such as groundtruth.txt"
    for entry in entries:
        suffix = entry.suffix.lower()
        if suffix in VIDEO_SUFFIXES and entry not in taken and entry.is_file():
            if entry not in annotated:
                yield entry, "as video without a box file of the same name"
            else:
                yield entry, too_deep if depth > DEPTH else "as video where frame folders are read"
        elif suffix not in IMAGE_SUFFIXES and entry.is_symlink() and not entry.exists():
            yield entry, "as a link that leads nowhere"
        elif suffix not in IMAGE_SUFFIXES and depth < _SEARCHED_DEPTH and entry.is_dir():
            yield from _walk(entry, depth + 1, taken, names)
