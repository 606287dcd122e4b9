"""How each benchmark turns boxes into scores."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sotkit import InputError
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.extras import require_extra
from sotkit.core.files import read_text
from sotkit.data.annotations import read_boxes
from sotkit.data.number_files import read_numbers
from sotkit.data.regions import Region, as_regions, read_regions
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness import metrics
from sotkit_harness.evaluation.datasets import Benchmark
from sotkit_harness.execution.running import Run
from sotkit_harness.media.decoding import frame_sizes

THRESHOLDS = {
    "success": metrics.OVERLAP_THRESHOLDS,
    "precision": metrics.PIXEL_THRESHOLDS,
    "normalised_precision": np.arange(51) / 100,
}
_HELD_ABOVE = 0.5  # IoU


class Tally(NamedTuple):
    """A sequence's scores and curves. A data set's are their weighted mean."""

    scores: dict[str, float]
    curves: dict[str, Floats]
    weight: float


def combined(tallies: Sequence[Tally]) -> Tally:
    weights = np.array([tally.weight for tally in tallies])
    shares = weights / max(weights.sum(), 1)
    return Tally(
        {key: float(shares @ [tally.scores[key] for tally in tallies]) for key in tallies[0].scores},
        {key: shares @ np.array([tally.curves[key] for tally in tallies]) for key in tallies[0].curves},
        float(weights.sum()),
    )


class Rule:
    """OTB's rule, bound to one sequence's annotations. The others are its subclasses."""

    text = "OTB one-pass: frames without a target are left out, and sequences count equally"
    columns: ClassVar[dict[str, str]] = {  # the first ranks the trackers
        "auc": "success AUC",
        "precision": "precision at 20 px",
        "normalised_precision": "normalised precision at 0.2",
    }

    def __init__(self, sequence: AnnotatedSequence) -> None:
        self.sequence = sequence

    def answers(self, rows: Floats, lost: NDArray[np.bool_]) -> Floats:
        """What a run hands in for `measure`. `lost` begins with its second frame."""
        return rows

    def measure(self, results: Floats) -> Floats:
        """Per frame: IoU, centre error, and that error in the target's sides. NaN marks a frame that does not count."""
        truth = self.sequence.boxes
        return np.where(boxes.is_present(truth)[:, None], _measures(results, truth), np.nan)

    def tally(self, measures: Floats) -> Tally:
        counted = measures[~np.isnan(measures[:, 0])]
        curves = {
            "success": self._success(counted[:, 0]),
            "precision": metrics.precision_curve(counted[:, 1]),
            "normalised_precision": metrics.precision_curve(counted[:, 2], THRESHOLDS["normalised_precision"]),
        }
        return Tally(self._scores(curves, counted), curves, self._weight(len(counted), len(measures)))

    def _success(self, overlaps: Floats) -> Floats:
        return metrics.success_curve(overlaps)

    def _weight(self, counted: int, frames: int) -> float:
        return min(counted, 1)

    def _scores(self, curves: dict[str, Floats], counted: Floats) -> dict[str, float]:
        return {
            "auc": metrics.curve_auc(curves["success"]),
            "precision": float(curves["precision"][metrics.PRECISION_PIXELS]),
            "normalised_precision": float(curves["normalised_precision"][20]),
            "ao": float(counted[:, 0].sum() / max(len(counted), 1)),
            "sr50": float(curves["success"][10]),
            "sr75": float(curves["success"][15]),
        }

    @classmethod
    def long_term(cls, runs: Sequence[Run], measures: Sequence[Floats]) -> dict[str, float]:
        """Over all frames but the first of each sequence."""
        present = boxes.is_present(truth := np.concatenate([run.truth[1:] for run in runs]))
        held = present & (boxes.overlap(np.concatenate([run.boxes[1:] for run in runs]), truth) > _HELD_ABOVE)
        return cls._f_score(runs, measures) | {
            "presence_auc": metrics.presence_auc(np.concatenate([run.scores for run in runs]), present),
            "lost_while_held": float(np.concatenate([run.lost for run in runs])[held].sum() / max(held.sum(), 1)),
        }

    @staticmethod
    def _f_score(runs: Sequence[Run], measures: Sequence[Floats]) -> dict[str, float]:
        return metrics.long_term([metrics.Scored(run.boxes[1:], run.scores, run.truth[1:]) for run in runs])


def _measures(results: Floats, truth: Floats) -> Floats:
    """The first answer is the given box."""
    return metrics.measure(np.concatenate([truth[:1], results[1:]]), truth)


class LaSOT(Rule):
    text = "LaSOT one-pass: frames without a target count as misses, and sequences count equally"

    def measure(self, results: Floats) -> Floats:
        truth = self.sequence.boxes
        return _kit_measures(results, truth, boxes.is_present(results), np.any(truth <= 0, axis=1))


class UAV(Rule):
    text = (
        "UAV one-pass, as pysot and pytracking score UAV123: frames without a target are misses for success "
        "and hits for precision, and sequences count equally"
    )

    def measure(self, results: Floats) -> Floats:
        truth = self.sequence.boxes
        stands = boxes.is_present(results) | np.isnan(truth).any(axis=1)
        return _kit_measures(results, truth, stands, ~np.all(truth > 0, axis=1))


def _kit_measures(results: Floats, truth: Floats, stands: NDArray[np.bool_], invalid: NDArray[np.bool_]) -> Floats:
    """As the MATLAB kits: an answer that does not stand repeats the last, and invalid truth gives 0 in all measures."""
    measures = _measures(results[np.maximum.accumulate(np.where(stands, np.arange(len(results)), 0))], truth)
    measures[invalid] = 0
    return measures


class AntiUAV(Rule):
    text = (
        "Anti-UAV: state accuracy is the mean IoU, with 1 for giving no box where the target is absent; "
        "a tracker that is lost gives no box, and sequences count equally"
    )
    columns: ClassVar = {"state_accuracy": "state accuracy", "auc": "success AUC", "precision": "precision at 20 px"}

    def answers(self, rows: Floats, lost: NDArray[np.bool_]) -> Floats:
        return np.where(np.insert(lost, 0, False)[:, None], np.nan, rows)

    def measure(self, results: Floats) -> Floats:
        """A fourth column has the state accuracy, or NaN where the target exists but has no box."""
        truth = self.sequence.boxes
        measures = _measures(np.nan_to_num(results), truth)
        overlaps = np.where(truth.any(axis=1), measures[:, 0], np.nan)
        states = np.where(np.isnan(truth).any(axis=1), np.isnan(results).any(axis=1), overlaps)
        measures[~(truth > 0).all(axis=1)] = 0  # its curves treat such frames as the MATLAB kits do
        return np.column_stack([measures, states])

    def _scores(self, curves: dict[str, Floats], counted: Floats) -> dict[str, float]:
        states = counted[~np.isnan(counted[:, 3]), 3]
        return super()._scores(curves, counted) | {"state_accuracy": float(states.sum() / max(len(states), 1))}


class GOT10k(Rule):
    text = "GOT-10k: all frames are pooled, but for first and fully covered ones, and boxes are clipped to the frame"
    columns: ClassVar = {"ao": "AO", "sr50": "SR 0.5", "sr75": "SR 0.75"}

    def __init__(self, sequence: AnnotatedSequence) -> None:
        super().__init__(sequence)
        self._truth, self._counted = sequence.boxes, boxes.is_present(sequence.boxes)
        if (path := sequence.source.with_name("cover.label")).exists():  # it decides, whatever absence.label says
            self._truth, self._counted = read_boxes(sequence.source)[: sequence.length], read_numbers(path) > 0
            if len(self._counted) != sequence.length:
                raise InputError(f"{path} has {len(self._counted)} labels for {sequence.length} frames")
        self._counted[0] = False
        meta = sequence.source.with_name("meta_info.ini")
        stated = re.search(r"resolution: *\((\d+), *(\d+)\)", read_text(meta)) if meta.exists() else None
        # got10k clips to the stated size throughout, also where the frames change theirs.
        self._size = np.array(stated.groups() if stated else frame_sizes(sequence), np.float64)

    def measure(self, results: Floats) -> Floats:
        return np.where(self._counted[:, None], _measures(self._clipped(results), self._clipped(self._truth)), np.nan)

    def _clipped(self, rows: Floats) -> Floats:
        """As got10k does it: a box over the left or top edge is moved, not cut."""
        corners = np.clip(rows[:, :2], 0, self._size)
        return np.hstack([corners, np.clip(rows[:, 2:], 0, self._size - corners)])

    def _weight(self, counted: int, frames: int) -> float:
        return counted


class TrackingNet(Rule):
    text = "TrackingNet: areas under the three curves, with boxes rounded to pixels, and sequences count equally"
    columns: ClassVar = {"auc": "success", "precision": "precision", "normalised_precision": "normalised precision"}

    def measure(self, results: Floats) -> Floats:
        return _measures(np.round(results), np.round(self.sequence.boxes))

    def _success(self, overlaps: Floats) -> Floats:
        return metrics.shares(overlaps[:, None] >= THRESHOLDS["success"])

    def _scores(self, curves: dict[str, Floats], counted: Floats) -> dict[str, float]:
        near = metrics.shares(counted[:, 1:, None] <= np.linspace(0, [50, 0.5], 21, axis=1))
        areas = np.trapezoid([curves["success"], *near], THRESHOLDS["success"])
        return super()._scores(curves, counted) | dict(zip(self.columns, np.ravel(areas).tolist(), strict=True))


class VOT(Rule):
    text = "VOT one-pass: overlap of pixels with the true shapes, without first frames; sequences count by their length"
    columns: ClassVar = {"ao": "accuracy", "auc": "success AUC", "precision": "precision at 20 px"}

    def __init__(self, sequence: AnnotatedSequence) -> None:
        super().__init__(sequence)
        self._sizes, self._truth = frame_sizes(sequence), as_regions(sequence.boxes)
        if sequence.shapes:
            self._truth = read_regions(sequence.shapes)[sequence.skipped_rows :]
            if len(self._truth) != sequence.length:
                raise InputError(f"{sequence.shapes} has {len(self._truth)} shapes for {sequence.length} frames")
        ignored = sequence.source.with_name("groundtruth__ignore.txt")
        self._ignored: list[Region] = read_regions(ignored)[sequence.skipped_rows :] if ignored.exists() else []

    def measure(self, results: Floats) -> Floats:
        from vot.region import calculate_overlap, is_special
        from vot.region.io import parse_region

        def region(is_mask: bool, row: list[float]) -> Any:
            return parse_region(
                "m" + ",".join(str(int(value)) for value in row) if is_mask else ",".join(map(str, row))
            )

        measures, ignored = _measures(results, self.sequence.boxes), dict(enumerate(self._ignored))
        measures[:, 0] = np.nan
        for index in range(1, len(results)):
            if not is_special(truth := region(*self._truth[index])):
                answer = region(False, results[index].tolist() if np.isfinite(results[index]).all() else [0] * 4)
                hidden = region(*ignored[index]) if index in ignored else None
                measures[index, 0] = calculate_overlap(answer, truth, self._sizes[index], hidden)
        return measures

    def _weight(self, counted: int, frames: int) -> float:
        return frames

    @staticmethod
    def _f_score(runs: Sequence[Run], measures: Sequence[Floats]) -> dict[str, float]:
        """The toolkit takes the first frame as a miss without confidence, and tries 100 thresholds."""
        from vot.analysis.longterm import determine_thresholds

        judged = [
            (np.nan_to_num(item[:, 0]), np.concatenate([[0], run.scores]), 1 + int(np.isfinite(item[:, 0]).sum()))
            for run, item in zip(runs, measures, strict=True)
        ]
        thresholds = determine_thresholds(np.concatenate([scores for _, scores, _ in judged]).tolist(), 100)
        return metrics.best_f_score(judged, np.clip(thresholds, 0, 2))


RULES: dict[str, type[Rule]] = {
    "otb": Rule,
    "uav": UAV,
    "lasot": LaSOT,
    "got10k": GOT10k,
    "trackingnet": TrackingNet,
    "vot": VOT,
    "antiuav": AntiUAV,
}


def choose_rule(benchmark: Benchmark, asked: str | None) -> str:
    if not asked and len(benchmark.rules) > 1:
        layouts = " and ".join(benchmark.layouts)
        raise InputError(f"the folder mixes {layouts}, whose rules differ: give one of them, or --rule")
    if (rule := asked or min(benchmark.rules)) == "vot":
        require_extra("vot", "VOT's rule, unlike --rule otb,")
    return rule
