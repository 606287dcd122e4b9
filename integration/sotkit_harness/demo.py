"""`sotkit demo`: trackers on the generated traffic clip."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sotkit.core.files import exclusive
from sotkit.core.footage import DEFAULT_FPS, read_frames
from sotkit.data.annotations import read_boxes
from sotkit_harness.evaluation import evaluate
from sotkit_harness.tracker_specs import TrackerSpec
from sotkit_harness.traffic import traffic_clip, write_sequence
from sotkit_harness.video import Mark, annotate, video_writer

VIDEO_FILE = "demo.mp4"


def demo(specs: Sequence[TrackerSpec], out: Path) -> dict[str, Any]:
    """Leave the clip, the boxes, the scores and an annotated video in `out`. Returns the scores."""
    clip = out / "traffic"
    with exclusive(out):
        write_sequence(clip, traffic_clip())
        scores = evaluate(clip, specs, out)
        results = {name: read_boxes(out / name / "traffic.txt") for name in (spec.identity().name for spec in specs)}
        with video_writer(out / VIDEO_FILE, DEFAULT_FPS) as write:
            for index, frame in enumerate(read_frames(clip)):
                write(annotate(frame, [Mark(name, boxes[index]) for name, boxes in results.items()]))
    return scores
