"""sotkit's trackers in pytracking, or in a descendant such as OSTrack or STARK. Each is used from a checkout."""

import importlib
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import sotkit
from sotkit import InputError
from sotkit.core.frames import Pixels

_HOSTS = ("pytracking.evaluation", "lib.test.evaluation")


@dataclass
class Parameters:
    """What pytracking reads from a tracker's parameters, and sets on them."""

    create: Callable[[], sotkit.Tracker]
    visualization: bool = False
    debug: int = 0
    save_all_boxes: bool = False

    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name, default)


class PytrackingTracker:
    """pytracking builds one for each target. Frames are RGB arrays."""

    multiobj_mode = "parallel"

    def __init__(self, params: Parameters, dataset_name: str | None = None) -> None:
        self.params, self.tracker = params, params.create()

    def initialize(self, image: Pixels, info: dict[str, Any]) -> dict[str, Any]:
        self.tracker.init(image, info["init_bbox"])
        return {"object_presence_score": self.tracker.score}

    def track(self, image: Pixels, info: dict[str, Any] | None = None) -> dict[str, Any]:
        return {"target_bbox": self.tracker.update(image).tolist(), "object_presence_score": self.tracker.score}


def create(name: str | os.PathLike[str] = "dtnet", /, run_id: int | None = None, **settings: Any) -> Any:
    """The checkout's `evaluation.Tracker`, for its `run_dataset` and analysis. The rest is as in `sotkit.create`."""
    host = _host()
    build = partial(sotkit.create, name, **settings)
    tracker = build()  # and a bad setting stops here, where pytracking would print it and go on
    # Descendants pass a data set's name on to their own trackers, which choose settings by it.
    dataset = {"dataset_name": None} if "dataset_name" in inspect.signature(host).parameters else {}
    entry = host("sotkit", tracker.name, run_id=run_id, display_name=tracker.label, **dataset)
    entry.tracker_class, entry.get_parameters = PytrackingTracker, partial(Parameters, build)  # both can be pickled
    return entry


def _host() -> Any:
    """The class of the checkout that the program has imported, or else of the one that it can."""
    causes = []
    for module in sorted(_HOSTS, key=lambda module: module not in sys.modules):
        try:
            return importlib.import_module(module).Tracker
        except ImportError as error:
            causes.append(f"{module}: {error}")
    raise InputError(
        f"cannot import pytracking's checkout or a descendant's ({'; '.join(causes)}); see docs/harnesses.md"
    )
