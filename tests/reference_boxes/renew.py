"""Store today's boxes as the reference, for the names given or all. Run it only after a deliberate change."""

import runpy
import sys
from pathlib import Path

import sotkit
from sotkit.data.annotations import format_boxes
from sotkit_harness.media.traffic import traffic_clip

conftest = runpy.run_path(str(Path(__file__).parents[1] / "conftest.py"))
conftest["shrink_sam2"]()
frames, truth = zip(*traffic_clip(15, (480, 270)), strict=True)
for name in sys.argv[1:] or sotkit.list_trackers():
    boxes = conftest["create_with"](name, device="cpu", precision="f32").track(frames, truth[0].round(3))[0]
    Path(__file__).with_name(f"{name}.txt").write_text(format_boxes(boxes))
