"""Finding the single-object sequences under a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sotkit.core.errors import InputError
from sotkit.core.frame_files import list_visible
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.layouts import LAYOUTS, VIDEOS, Folder, Layout, Listed
from sotkit.data.number_files import read_names

__all__ = ["AnnotatedSequence", "annotation_files", "choose_subset", "find_sequences", "list_sequences"]

DEPTH = 2  # how many folders below the given one a sequence may lie
_FRAMES_DEPTH = 3  # how many folders below the one that lists it a sequence's frames may lie


def find_sequences(root: Path, subset: str = "") -> list[AnnotatedSequence]:
    """The fully annotated frame folders in or below `root`."""
    sequences = [item.read() for item in choose_subset(list_sequences(root), subset)]
    for sequence in sequences:
        sequence.check()
    return sequences


def list_sequences(root: Path, videos: bool = False) -> list[Listed]:
    """Those of all subsets. Video files are looked for only where there are no frame folders."""
    if not root.is_dir():
        return _of_video(root) if videos and root.is_file() else []
    listed = _list_frame_folders(root, DEPTH)
    names = {item.name for item in listed}
    if videos and not listed:
        return list(_list_videos(root, DEPTH))
    return [item for item in listed if item.same_as == item.name or item.same_as not in names]


def choose_subset(listed: Sequence[Listed], wanted: str = "") -> list[Listed]:
    """Of each layout one subset: the wanted one, else the one that is usually scored, else the last by name.

    Sequences that belong to no subset stay.
    """
    subsets: dict[str, set[str]] = {}
    for item in listed:
        subsets.setdefault(item.layout.name, set()).add(item.subset)

    def chosen(layout: Layout) -> str:
        present = subsets[layout.name]
        return next((name for name in (wanted, *layout.usual_subsets) if name and name in present), max(present))

    return [item for item in listed if item.subset in ("", chosen(item.layout))]


def annotation_files(source: Path) -> list[Path]:
    """The existing files that are, or may be taken for, the annotation of a video or a folder of frames."""
    files = []
    for path in dict.fromkeys([source.absolute(), source.resolve()]):  # they may lie beside a link or its target
        if path.is_file():
            files += [file for file in Folder(path.parent).box_files() if file.stem.lower() == path.stem.lower()]
            files += [file for item in _of_video(path) for file in item.files]
        elif path.is_dir():
            for folder in (path, *path.parents[:_FRAMES_DEPTH]):
                try:
                    listed = _list_folder(folder)
                except (OSError, InputError):  # a folder above may be closed to the user, or no data set at all
                    continue
                files += [file for item in listed if item.place in (path, path.parent) for file in item.files]
    return list(dict.fromkeys(files))


def _list_folder(path: Path) -> list[Listed]:
    folder = Folder(path)
    return next(filter(None, (list(layout.list_folder(folder)) for layout in LAYOUTS)), [])


def _subfolders(path: Path) -> list[Path]:
    return [entry for entry in list_visible(path) if entry.is_dir()]


def _list_frame_folders(path: Path, depth: int) -> list[Listed]:
    if (listed := _list_folder(path)) or not depth:
        return listed
    listed = [item for folder in _subfolders(path) for item in _list_frame_folders(folder, depth - 1)]
    for index_file in {item.layout.index_file for item in listed} - {""}:
        indexed = {item.place for item in listed if item.layout.index_file == index_file and item.place.parent == path}
        if named := indexed & {path / name for name in read_names(path / index_file)}:
            listed = [item for item in listed if item.place in named or item.place not in indexed]
    return listed


def _list_videos(path: Path, depth: int) -> Iterator[Listed]:
    yield from VIDEOS.list_folder(Folder(path))
    for folder in _subfolders(path) if depth else ():
        yield from _list_videos(folder, depth - 1)


def _of_video(video: Path) -> list[Listed]:
    return [item for item in VIDEOS.list_folder(Folder(video.parent)) if item.place == video]
