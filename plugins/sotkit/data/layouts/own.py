"""Users' own footage: frames beside a groundtruth.txt, and videos beside box files of the same names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from natsort import natsorted

from sotkit.core.image_pages import PAGED_SUFFIXES, has_pages
from sotkit.data.annotated import AnnotatedSequence
from sotkit.data.annotations import read_boxes
from sotkit.data.layouts import anti_uav
from sotkit.data.layouts.folder import Folder, read_sequence, the_annotation
from sotkit.data.layouts.record import Layout, Listed

VIDEO_SUFFIXES = frozenset(
    {
        *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".asf", ".flv", ".ogv", ".3gp"),
        *(".mts", ".m2ts", ".ts", ".mxf", ".vob", ".dv", ".y4m", ".mjpeg", ".mjpg", ".h264", ".h265", ".hevc"),
    }
)


def _list_frames(folder: Folder) -> Iterator[Listed]:
    if files := folder.box_files("groundtruth"):
        read = partial(read_sequence, folder.name, files)
        yield Listed(folder.name, FRAMES, folder.path, folder.with_labels(files), read)


def _list_videos(folder: Folder) -> Iterator[Listed]:
    if published := list(anti_uav.list_videos(folder)):
        yield from published
        return
    by_stem = defaultdict(list)
    for path in folder.box_files():
        by_stem[path.stem.lower()].append(path)
    videos = _with_suffixes(folder, VIDEO_SUFFIXES)
    unclaimed = set(by_stem) - {video.stem.lower() for video in videos}  # a GIF may be a video's preview
    images = _with_suffixes(folder, PAGED_SUFFIXES) if unclaimed else []
    for video in [*videos, *(image for image in images if image.stem.lower() in unclaimed and has_pages(image))]:
        if files := by_stem[video.stem.lower()]:
            files = [path for path in files if path.stem == video.stem] or files
            yield Listed(video.stem, VIDEOS, video, files, partial(_read_video, video, files))


def _with_suffixes(folder: Folder, suffixes: frozenset[str]) -> list[Path]:
    return [folder.path / name for name in natsorted(n for n in folder.entries if n.lower().endswith(tuple(suffixes)))]


def _read_video(video: Path, candidates: Sequence[Path]) -> AnnotatedSequence:
    path = the_annotation(candidates)
    return AnnotatedSequence(video.stem, [], read_boxes(path), path, video=video).without_empty_rows_after_video()


FRAMES = Layout("frames with boxes", _list_frames)
VIDEOS = Layout("videos with boxes", _list_videos)
