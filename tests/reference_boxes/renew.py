"""Store today's boxes as the reference. Run it only after a deliberate change of weights or tracking."""

from pathlib import Path

import sotkit
from sotkit.data.annotations import format_boxes
from sotkit_harness.traffic import traffic_clip

frames, truth = zip(*traffic_clip(15, (480, 270)), strict=True)
for name in sotkit.list_trackers():
    boxes = sotkit.create(name, device="cpu", precision="f32").track(frames, truth[0].round(3))[0]
    Path(__file__).with_name(f"{name}.txt").write_text(format_boxes(boxes))
