"""sotkit's trackers in pytracking, which is used from a checkout."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import sotkit
from sotkit import InputError
from sotkit.core.frames import Pixels


@dataclass
class Parameters:
    """What pytracking reads from a tracker's parameters, and sets on them."""

    create: Callable[[], sotkit.Tracker]
    visualization: bool = False
    debug: int = 0

    def get(self, name: str, default: Any = None) -> Any:
        return getattr(self, name, default)


class PytrackingTracker:
    """pytracking builds one for each target. Frames are RGB arrays."""

    multiobj_mode = "parallel"

    def __init__(self, params: Parameters) -> None:
        self.params, self.tracker = params, params.create()

    def initialize(self, image: Pixels, info: dict[str, Any]) -> dict[str, Any]:
        self.tracker.init(image, info["init_bbox"])
        return {"object_presence_score": self.tracker.score}

    def track(self, image: Pixels, info: dict[str, Any] | None = None) -> dict[str, Any]:
        return {"target_bbox": self.tracker.update(image).tolist(), "object_presence_score": self.tracker.score}


def create(name: str | os.PathLike[str] = "dtnet", /, run_id: int | None = None, **settings: Any) -> Any:
    """A `pytracking.evaluation.Tracker`, for its `run_dataset` and its analysis. The rest is as in `sotkit.create`."""
    try:
        from pytracking.evaluation import Tracker  # type: ignore[import-not-found]
    except ImportError as error:
        raise InputError(f"cannot import pytracking's checkout ({error}); see docs/harnesses.md") from error
    build = partial(sotkit.create, name, **settings)
    tracker = build()  # and a bad setting stops here, where pytracking would print it and go on
    entry = Tracker("sotkit", tracker.name, run_id, display_name=tracker.label)
    entry.tracker_class, entry.get_parameters = PytrackingTracker, partial(Parameters, build)  # both can be pickled
    return entry
