"""Timing a tracker through each interface that users call. Times are in seconds."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from sotkit import InputError, TrackerGroup
from sotkit.core.boxes import Floats
from sotkit.core.cache import CACHE_VARIABLE
from sotkit.core.extras import require_extra
from sotkit.core.footage import DEFAULT_FPS
from sotkit_harness.execution.tracker_specs import TrackerSpec
from sotkit_harness.media.video import video_writer
from sotkit_harness.studies.bench.footage import Clip
from sotkit_harness.tools.track import track
from sotkit_harness.vot import SERVER, SETTINGS_VARIABLE, TRACKER_VARIABLE


def timed(function: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def through_calls(follower: Any, images: Sequence[Any], order: Sequence[int], target: Any) -> Floats:
    """`init`, then each `update`."""
    first = timed(follower.init, images[0], target)
    return np.array([first, *(timed(follower.update, images[index]) for index in order[1:])])


def store(clip: Clip, folder: Path) -> tuple[list[Path], Path]:
    """The clip as JPEG files, and played in its order as a video."""
    files = [folder / f"{number}.jpg" for number in range(len(clip.frames))]
    for frame, file in zip(clip.frames, files, strict=True):
        Image.fromarray(frame).save(file, quality=90)
    with video_writer(video := folder / "clip.mp4", DEFAULT_FPS) as write:
        for index in clip.order:
            write(clip.frames[index])
    return files, video


def through_video(group: TrackerGroup, clip: Clip, video: Path) -> float:
    """Per frame, with decoding, `init` and the output file."""
    return timed(track, str(video), [clip.box.tolist()], group, video.with_suffix(".txt"), None) / len(clip.order)


class TraxClient:
    """Speaks to the server as vot-toolkit does. Its images are paths, so the server's time includes decoding."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        from trax.client import Client

        assert process.stdin
        assert process.stdout
        self._client = Client((process.stdin.fileno(), process.stdout.fileno()), log=lambda _: None)

    def init(self, file: Path, box: Floats) -> None:
        import trax

        self._client.initialize(self._image(file), [(trax.Rectangle.create(*box.tolist()), {})], {})

    def update(self, file: Path) -> None:
        self._client.frame(self._image(file), {}, [])

    def close(self) -> None:
        self._client.quit()

    @staticmethod
    def _image(file: Path) -> dict[str, Any]:
        import trax

        return {"color": trax.FileImage.create(str(file))}


@contextmanager
def trax_client(spec: TrackerSpec) -> Iterator[TraxClient]:
    require_extra("vot", "timing TraX")
    environment = os.environ | {TRACKER_VARIABLE: spec.reference, SETTINGS_VARIABLE: json.dumps(dict(spec.settings))}
    command, pipe = [sys.executable, "-m", SERVER], subprocess.PIPE
    with (
        subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe) as process,
        closing(TraxClient(process)) as client,
    ):
        yield client


def command_seconds(*words: str, cache: str | None = None) -> float:
    environment = os.environ | ({CACHE_VARIABLE: cache} if cache else {})
    command = [sys.executable, "-m", "sotkit_harness", *words]
    try:
        return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True, text=True))
    except subprocess.CalledProcessError as error:
        raise InputError(f"cannot time `sotkit {words[0]}`: {error.stderr[-300:]}") from None


def start_seconds(spec: TrackerSpec, clip: Clip) -> tuple[float, float]:
    """From the start of a process to its end after one update: with an empty cache of graphs, then a warm one."""
    with TemporaryDirectory() as frames, TemporaryDirectory() as cache:
        for number, frame in enumerate(clip.frames[:2]):
            Image.fromarray(frame).save(Path(frames, f"{number}.jpg"))
        words = ["track", frames, f"--box={','.join(map(str, clip.box))}", f"--tracker={spec.reference}"]
        words += [f"--set={key}={value}" for key, value in spec.settings]
        return command_seconds(*words, cache=cache), command_seconds(*words, cache=cache)
