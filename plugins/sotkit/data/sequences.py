"""Finding the single-object sequences under a folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sotkit.core.frame_files import list_visible
from sotkit.data import layouts
from sotkit.data.annotated import AnnotatedSequence, Listed
from sotkit.data.annotations import read_lines

__all__ = ["AnnotatedSequence", "annotation_files", "choose_subset", "find_sequences", "list_sequences"]

_Layout = Callable[[Path], Iterator[Listed]]
# The first that lists anything in a folder has it.
_LAYOUTS = (layouts.otb, layouts.vot, layouts.plain, layouts.tcolor, layouts.uav123, layouts.nfs, layouts.trackingnet)
_USUAL_SUBSET = {"GOT-10k": "val", "LaSOT": "test", "TrackingNet": "train", "UAV123": "UAV123", "NfS": "30"}


def find_sequences(root: Path, depth: int = 2, subset: str = "") -> list[AnnotatedSequence]:
    """The fully annotated frame folders in `root` or up to `depth` folders below it."""
    sequences = [item.read() for item in choose_subset(list_sequences(root, depth), subset)]
    for sequence in sequences:
        sequence.check()
    return sequences


def list_sequences(root: Path, depth: int = 2, videos: bool = False) -> list[Listed]:
    """Those of all subsets. Video files are looked for only where there are no frame folders."""
    listed = _walk(root, depth, _LAYOUTS) if root.is_dir() else []
    return listed or (_walk(root, depth, [layouts.videos]) if videos else [])


def annotation_files(source: Path) -> list[Path]:
    """The existing files that are, or may be taken for, the annotation of a video or a folder of frames."""
    source = source.resolve()
    if source.is_file():
        beside = (path for path in list_visible(source.parent) if path.stem.lower() == source.stem.lower())
        return [path for path in beside if path.suffix.lower() in (".txt", ".csv")]
    folders = [source, source.parent] if source.name in ("img", "color") else [source]
    return [path for folder in folders for pattern in ("groundtruth*", "*_gt.txt") for path in folder.glob(pattern)]


def choose_subset(listed: Sequence[Listed], wanted: str = "") -> list[Listed]:
    """Of each layout one subset: the wanted one, else the one that is usually scored, else the last by name."""
    chosen = {}
    for layout in {item.layout for item in listed}:
        subsets = {item.subset for item in listed if item.layout == layout}
        chosen[layout] = next(
            name for name in (wanted or None, _USUAL_SUBSET.get(layout), max(subsets)) if name in subsets
        )
    return [item for item in listed if item.subset == chosen[item.layout]]


def _walk(folder: Path, depth: int, readers: Sequence[_Layout]) -> list[Listed]:
    for reader in readers:
        if listed := list(reader(folder)):
            return listed
    if not (depth and folder.is_dir()):
        return []
    below = {path.name: _walk(path, depth - 1, readers) for path in list_visible(folder) if path.is_dir()}
    if named := _names(folder / "list.txt") & set(below):  # GOT-10k and VOT run only what it names
        below = {
            name: [item for item in items if name in named or item.layout not in ("GOT-10k", "VOT")]
            for name, items in below.items()
        }
    listed = [item for items in below.values() for item in items]
    if test := _names(folder / "testing_set.txt"):
        return [replace(item, subset="test" if item.name in test else "train") for item in listed]
    return listed


def _names(path: Path) -> set[str]:
    return {line for _, line in read_lines(path)} if path.is_file() else set()
