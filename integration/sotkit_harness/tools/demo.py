"""`sotkit demo`: trackers on the generated traffic clip."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sotkit import InputError
from sotkit.core.files import exclusive, write_text
from sotkit.core.footage import DEFAULT_FPS, read_frames
from sotkit.data.annotations import read_boxes
from sotkit_harness.evaluation.command import evaluate
from sotkit_harness.execution.tracker_specs import TrackerSpec
from sotkit_harness.media.traffic import traffic_clip, write_sequence
from sotkit_harness.media.video import Mark, annotate, video_writer

VIDEO_FILE = "demo.mp4"
_MARK = ".sotkit-demo"


def demo(specs: Sequence[TrackerSpec], out: Path) -> dict[str, Any]:
    """Leave the clip, the boxes, the scores and an annotated video in `out`. Returns the scores."""
    clip = out / "traffic"
    with exclusive(out):
        _claim(out, clip)
        write_sequence(clip, traffic_clip())
        scores = evaluate(clip, specs, out)
        results = {name: read_boxes(out / name / "traffic.txt") for name in (spec.identity().name for spec in specs)}
        with video_writer(out / VIDEO_FILE, DEFAULT_FPS) as write:
            for index, frame in enumerate(read_frames(clip)):
                write(annotate(frame, [Mark(name, boxes[index]) for name, boxes in results.items()], dashed=True))
    return scores


def _claim(out: Path, clip: Path) -> None:
    """Only a demo's own clip and video are replaced. Release 0.3.0 left no mark, but records beside its video."""
    is_demo = (out / _MARK).exists() or ((out / VIDEO_FILE).exists() and any(out.glob(f"*/.records/{clip.name}.json")))
    if not is_demo and (taken := next(filter(Path.exists, (clip, out / VIDEO_FILE)), None)):
        raise InputError(f"{taken} does not come from `sotkit demo`; move it, or give another --out")
    write_text(out / _MARK, "")
