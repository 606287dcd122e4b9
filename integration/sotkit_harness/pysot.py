"""sotkit's trackers in pysot, which is used from a checkout."""

import contextlib
import importlib.util
import os
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import sotkit
from sotkit import InputError
from sotkit.core import labels
from sotkit_harness.adapters.editions import claim, edition
from sotkit_harness.adapters.patching import patched


class PysotTracker:
    """Stands in for what pysot's `build_tracker` returns. Frames are BGR arrays."""

    def __init__(self, tracker: sotkit.Tracker) -> None:
        self.tracker = tracker

    def init(self, img: NDArray[Any], bbox: Any) -> None:
        self.tracker.init(_rgb(img), bbox)

    def track(self, img: NDArray[Any]) -> dict[str, Any]:
        return {"bbox": self.tracker.update(_rgb(img)).tolist(), "best_score": self.tracker.score}


def _rgb(image: NDArray[Any]) -> NDArray[Any]:
    return image[..., 2::-1] if image.ndim == 3 else image


class _ScriptTracker(PysotTracker):
    def init(self, img: NDArray[Any], bbox: Any) -> None:
        # tools/test.py moves the first box by half a pixel, which pysot's own trackers take back.
        super().init(img, np.subtract(bbox, (0.5, 0.5, 0, 0)))


class _NoNetwork:
    """What the script moves to the GPU in place of its network."""

    def cuda(self) -> Self:
        return self

    def eval(self) -> Self:
        return self


def run(checkout: str | os.PathLike[str], dataset: str, tracker: sotkit.Tracker, video: str = "") -> Path:
    """Run the checkout's tools/test.py with `tracker` in place of its network. Returns the folder of the results."""
    checkout = Path(checkout).resolve()
    if not (checkout / "tools" / "test.py").is_file():
        raise InputError(f"{checkout} is not a checkout of pysot: it has no tools/test.py")
    if not (frames := checkout / "testing_dataset" / dataset).is_dir():
        raise InputError(f"{frames} is missing; pysot looks for the data set there")
    name = labels.identifier(tracker.label)  # the script cuts a name at its first dot
    script = _load_script(checkout, "--dataset", dataset, "--snapshot", name, "--video", video)
    with contextlib.chdir(frames):  # its reader takes the frames' paths as relative to the current folder
        videos = script.DatasetFactory.create_dataset(name=dataset, dataset_root=str(frames), load_img=False)
    if video and video not in videos.videos:
        raise InputError(f"{dataset} has no video called {video}")
    script.DatasetFactory = SimpleNamespace(create_dataset=lambda **_: videos)
    script.cfg = SimpleNamespace(merge_from_file=lambda path: None, MASK=SimpleNamespace(MASK=False))
    script.ModelBuilder, script.load_pretrain = _NoNetwork, lambda model, snapshot: model
    script.build_tracker = lambda model: _ScriptTracker(tracker)
    claim(results := Path("results", dataset, name).resolve(), edition(tracker.name))
    script.main()
    return results


def _load_script(checkout: Path, *arguments: str) -> Any:
    """It reads its arguments when it is imported."""
    spec: Any = importlib.util.spec_from_file_location("pysot_test", checkout / "tools" / "test.py")
    script = importlib.util.module_from_spec(spec)
    try:
        with patched(sys, argv=[spec.origin, *arguments], path=[str(checkout), *sys.path]):
            spec.loader.exec_module(script)
    except ImportError as error:
        raise InputError(f"pysot in {checkout} is not set up ({error}); see docs/harnesses.md") from error
    return script
