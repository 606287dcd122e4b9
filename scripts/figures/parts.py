"""What `measure` can run."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sotkit import InputError
from sotkit_harness.adapters.peers import REFERENCE

from . import evaluated
from .batch import Batch, make_batches
from .both_experts import both_experts
from .exploration import exploration
from .mask_overlap import masks
from .report_time import report_time
from .results import AUC_GROUPS, BOX_TRACKERS, PRECISION_GROUP, Figures, Results
from .session import Session

_TIMED_SEQUENCES = (
    *("Biker", "CarScale", "Deer", "Human8", "Subway"),
    *("S0310", "boat5", "truck2", "wakeboard7"),
    *("ball1", "book"),
    *("catch1", "climb_stairs1", "jump1", "kick_ball1", "pick1", "run1"),
    *("bmx-trees", "camel", "dance-twirl", "goat", "parkour"),
)
_CORRUPTED_SEQUENCES = "CarScale", "ClifBar", "Dog", "Freeman1", "Human8", "Panda", "Subway", "Suv", "Trellis", "Woman"
_ALL_GROUPS = (*AUC_GROUPS, PRECISION_GROUP)
_LONG_GROUPS = AUC_GROUPS[:3]  # the clips of the others last a second or two
_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
_MAIN = ("dtnet", "dtnet-fast", "noisyotnet")


def _speed(session: Session, batch: Batch, environment: Mapping[str, str] = {}) -> Figures:
    names = [name for name in _TIMED_SEQUENCES if any(session.work.glob(f"dev/*/{name}"))]
    words = [*session.groups(AUC_GROUPS), "--sequence", *names, "--peers", "peers", *batch.options]
    (rows,) = session.sotkit("bench", *words, environment=environment)
    scores = ("AUC", "precision")  # those of so few sequences say little
    return batch.sort_rows({key: value for key, value in row.items() if key not in scores} for row in rows)


def _speed_with_avx2(session: Session, batch: Batch) -> Figures:
    return _speed(session, Batch([variant.with_setting("precision=f32") for variant in batch.variants]), _AVX2)


def _peer_accuracy(session: Session, batch: Batch) -> Figures:
    (rows,) = session.sotkit("bench", *session.groups(_ALL_GROUPS), "--peers", "peers", *batch.options)
    rows = batch.sort_rows(rows)[REFERENCE]
    return {REFERENCE: [{row["data"]: row["precision" if row["data"] == PRECISION_GROUP else "AUC"] for row in rows}]}


def _printed(command: str, groups: Sequence[str], session: Session, batch: Batch) -> Figures:
    (rows,) = session.sotkit(command, *session.groups(groups), *batch.options)
    return batch.sort_rows(rows)


def _ablation(session: Session, batch: Batch) -> Figures:
    (rows,) = session.sotkit("ablate", *session.groups(_LONG_GROUPS), *batch.options)
    return {str(batch.variants[0]): rows}


def _interfaces(session: Session, batch: Batch) -> Figures:
    updates, starts = session.sotkit("bench", "dev/objects/camel", "--interfaces", "--peers", "peers", *batch.options)
    return batch.sort_rows([*updates, *starts])


def _robustness(session: Session, batch: Batch) -> Figures:
    words = ["--sequence", *_CORRUPTED_SEQUENCES, "--frames", "100", "--peers", "peers", *batch.options]
    (rows,) = session.sotkit("robustness", "dev/otb", *words, "--out", "robustness")
    return batch.sort_rows(rows)


class Part(NamedTuple):
    run: Callable[[Session, Batch], Figures]
    trackers: Sequence[str]  # the default
    needs: tuple[str, ...] = ()  # options besides --dev
    both_ways: bool = False  # whether a plain name runs with and without the refiner
    alone: bool = False  # whether the command takes only one tracker


_REFINED = [f"{name}:refine=true" for name in (*_MAIN, "goturn-stylized", "fct", "atom", "siamrpnpp")]
PARTS = {
    "accuracy": Part(evaluated.accuracy, BOX_TRACKERS, both_ways=True),
    "peers": Part(_peer_accuracy, ["ncc"], ("peers",)),  # `sotkit bench` needs one tracker of ours
    "speed": Part(_speed, [*_REFINED, *(f"{name}:refine=false" for name in BOX_TRACKERS)], ("peers",)),
    "lost": Part(evaluated.lost, [*_MAIN, "dtnet:refine=false"]),
    "masks": Part(masks, ["dtnet:masks=true"], ("peers", "davis")),
    "cutaway": Part(partial(_printed, "cutaway", _LONG_GROUPS), _MAIN),
    "starts": Part(evaluated.starts, ["dtnet:refine=true", "fct:refine=false"]),
    "avx2": Part(_speed_with_avx2, _MAIN, ("peers",)),
    "corrections": Part(partial(_printed, "corrections", _ALL_GROUPS), ["dtnet"]),
    "interfaces": Part(_interfaces, _MAIN, ("peers",)),
    "switch": Part(_ablation, ["dtnet:refine=false"], alone=True),
    "components": Part(_ablation, ["noisyotnet"], alone=True),
    "robustness": Part(_robustness, ["dtnet", "dtnet-fast", "goturn", "goturn-stylized"], ("peers",)),
    "exploration": Part(exploration, ["noisyotnet"], ("train",)),
    "max": Part(both_experts, ["dtnet-max"], alone=True),
    "report": Part(report_time, ["ncc"]),  # a batch needs a tracker, though none runs
}
USUAL_PARTS = ("accuracy", "peers", "speed", "lost", "masks", "cutaway", "starts")


def measure(names: Sequence[str], trackers: Sequence[str], session: Session, file: Path) -> None:
    """The figures of each command are stored as soon as it ends."""
    for name in names:
        if name not in PARTS:
            raise InputError(f"there is no part {name!r}; give some of {', '.join(PARTS)}")
        if missing := [option for option in PARTS[name].needs if option not in session.given]:
            raise InputError(f"the part {name} needs --{missing[0]}")
    for name in names:
        part = PARTS[name]
        for batch in make_batches(trackers or part.trackers, part.both_ways, part.alone):
            measurement = session.conclude(part.run(session, batch))
            results = Results.read(file)
            results.add(name, measurement)
            results.write(file)
