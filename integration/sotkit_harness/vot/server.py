"""The TraX server that vot-toolkit starts: `python -m sotkit_harness.vot.server`."""

import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import trax

import sotkit
from sotkit.core.black_box import BlackBox
from sotkit.core.boxes import Floats
from sotkit.core.files import sha256
from sotkit.core.registry import Entry
from sotkit.core.tracebacks import users_traceback
from sotkit_harness.adapters.editions import edition
from sotkit_harness.vot import ABSENCE_PROPERTY, SETTINGS_VARIABLE, TRACKER_VARIABLE, regions


@contextmanager
def _private_pipe() -> Iterator[None]:
    """Stdout and stderr share the protocol's pipe, which one unfinished line stalls: silence them meanwhile."""
    kept = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    if "TRAX_SOCKET" not in os.environ:
        os.environ["TRAX_OUT"] = str(os.dup(1))
    with open(os.devnull, "w") as nowhere:
        for descriptor in kept:
            os.dup2(nowhere.fileno(), descriptor)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for descriptor, copy in kept.items():
            os.dup2(copy, descriptor)


@contextmanager
def _with_traceback() -> Iterator[None]:
    """Once the server exists, the toolkit hears nothing of an error but its message, which must be ASCII."""
    try:
        yield
    except Exception as error:
        if traceback := users_traceback(error):
            raise sotkit.InputError(traceback.encode("ascii", "replace").decode()) from None
        raise


@dataclass(frozen=True)
class _Target:
    """How one object is to be answered."""

    as_mask: bool  # only if it came as one: a mask would be marked down against annotated boxes
    reports_absence: bool

    def answer(self, tracker: sotkit.Tracker, box: Floats) -> tuple[Any, dict[str, float]]:
        mask = tracker.mask if self.as_mask else None
        if tracker.lost and self.reports_absence:
            # An empty answer overlaps an absent target fully. With a confidence, it would count towards recall.
            nothing = regions.rectangle(np.zeros(4)) if mask is None else regions.cropped_mask(mask)
            return nothing, {"confidence": math.nan}
        region = regions.cropped_mask(mask) if mask is not None and mask.any() else regions.rectangle(box)
        return region, {"confidence": tracker.score}


class _Groups:
    """The tracker as it was set up, and for objects that are masks the same with `masks=True`.

    A tracker of another package is left as it is, and so is one for which the user has set `masks`.
    """

    def __init__(self, reference: str, settings: dict[str, Any]) -> None:
        self.usual, entry = sotkit.TrackerGroup(reference, **settings), Entry(reference)
        self._create_masking = partial(sotkit.TrackerGroup, reference, **settings | {"masks": True})
        self._can_mask = (
            entry.tracker_class.__module__.startswith("sotkit.")
            and not issubclass(entry.tracker_class, BlackBox)
            and not self.usual.gives_masks
            and "masks" not in settings | entry.definition.settings
        )
        refiner = entry.settings(**settings | {"masks": True}).files()["refiner"]
        self.edition = edition(f"{self.usual.name}-{sha256(refiner)[:8]}" if self._can_mask else self.usual.name)

    @cached_property
    def masking(self) -> sotkit.TrackerGroup:
        return self._create_masking() if self._can_mask else self.usual


def serve(groups: _Groups) -> None:
    group = groups.usual
    targets: list[_Target] = []
    formats = [trax.Region.RECTANGLE, trax.Region.POLYGON, trax.Region.MASK]
    with (
        trax.Server(formats, [trax.Image.PATH], tracker_name=groups.edition, multiobject=True) as server,
        _with_traceback(),
    ):
        while (request := server.wait()).type not in (trax.TraxStatus.QUIT, trax.TraxStatus.ERROR):
            frame = sotkit.Frame(request.image["color"].path())
            if request.type == trax.TraxStatus.INITIALIZE:
                has_masks = any(region.type == trax.Region.MASK for region, _ in request.objects or [])
                group = groups.masking if has_masks else groups.usual
                group.init(frame, [])
                targets.clear()
            found = group.update(frame) if targets else np.empty((0, 4))
            answers = list(map(_Target.answer, targets, group.trackers, found))
            for region, properties in request.objects or []:
                group.add(frame, regions.decode(region, frame.size))
                targets.append(_Target(region.type == trax.Region.MASK, ABSENCE_PROPERTY in properties))
                answers.append((region, {}))  # a confidence here would be scored
            server.status(answers)


def main() -> None:
    try:
        with _private_pipe():
            # The toolkit's timeout starts only once the server exists, so the tracker is loaded first.
            settings = json.loads(os.environ.get(SETTINGS_VARIABLE, "{}"))
            serve(_Groups(os.environ[TRACKER_VARIABLE], settings))
    except sotkit.InputError as error:
        sys.exit(f"{users_traceback(error)}\nsotkit: error: {error}".lstrip())


if __name__ == "__main__":
    main()
