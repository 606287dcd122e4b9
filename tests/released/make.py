"""Write small files of each kind that users store. Run it with the Python of the release that is to write them.

They go into a folder named after that release. Backbones, ONNX graphs and pages are left out for their size.
"""

import gzip
import math
import os
import shutil
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

FOOTAGE_NANOSECONDS = 1_700_000_000 * 10**9


def date_footage(root):
    """Results and copies record when their input was written, which Git does not keep."""
    for path in root.rglob("*"):
        os.utime(path, ns=(FOOTAGE_NANOSECONDS, FOOTAGE_NANOSECONDS))


def write_footage(root):
    from sotkit_harness.traffic import traffic_clip, write_sequence

    clip = list(traffic_clip(6, (240, 135)))
    write_sequence(root / "van", clip)
    clip[2] = clip[2][0], clip[2][1] * math.nan  # a frame without a target
    write_sequence(root / "back", clip[::-1])
    date_footage(root)


def write_definitions(folder):
    """Each shipped tracker, with every one of its settings spelled out."""
    import sotkit
    from sotkit.core.registry import Entry
    from sotkit.core.weights import MANIFEST, SHIPPED

    folder.mkdir()
    shutil.copyfile(SHIPPED / MANIFEST, folder / MANIFEST)
    for entry in map(Entry, sotkit.list_trackers()):
        settings = {key: value.name if isinstance(value, Path) else value for key, value in entry.settings()}
        entry.definition.model_copy(update={"settings": settings}).write(folder / f"{entry.name}.yaml")


def main():
    from sotkit_harness.cli import main as run

    (folder := Path(__file__).parent / version("sotkit")).mkdir()
    with chdir(folder):
        write_footage(Path("street"))
        write_definitions(Path("definitions"))
        for command in (
            "train siamfc --data street --out head --steps 2 --batch 2",
            "train dtnet --scratch --data street --out switch --steps 2 --batch 2"
            " --set experts=ncc,head --set compiled=false",
            "eval street --tracker head switch --out results --jobs 1 --set compiled=false",
            "robustness street --tracker ncc --corruption contrast --severity 3 --out robustness --jobs 1",
            "corrupt street --corruption contrast --severity 3 --out copy --jobs 1",
            "export head --out graphs",
        ):
            assert run(command.split()) == 0, command
    for pattern in ("backbone.safetensors", "*.onnx", "*.html"):
        for path in folder.rglob(pattern):
            path.unlink()
    for path in folder.rglob("checkpoint.pt"):  # a replay buffer is nearly all zeros
        path.with_suffix(".pt.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        path.unlink()


if __name__ == "__main__":
    main()
