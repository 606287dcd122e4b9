"""A data set folder, read for evaluation."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sotkit import InputError
from sotkit.core import boxes
from sotkit.data.layouts import Listed
from sotkit.data.left_out import a_few, find_left_out
from sotkit.data.sequences import AnnotatedSequence, choose_subset, list_sequences

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Benchmark:
    layouts: list[str]
    rules: set[str]  # the keys of their scoring rules
    subset: str  # empty where the data set has none
    sequences: list[AnnotatedSequence]
    failed: dict[str, str]  # why each of the other sequences cannot be read

    @classmethod
    def read(cls, listed: Sequence[Listed], may_withhold: bool = False) -> "Benchmark":
        sequences, failed = [], {}
        for item in listed:
            try:
                (sequence := item.read()).check(may_withhold)
                if not boxes.is_present(sequence.boxes[0]):
                    raise InputError(f"sequence {sequence.name} has no box in its first frame")
                sequences.append(sequence)
            except (InputError, OSError) as error:
                failed[item.name] = str(error)
        subsets = ", ".join(sorted({item.subset for item in listed} - {""}))
        layouts, rules = sorted({item.layout.name for item in listed}), {item.layout.rule for item in listed}
        return cls(layouts, rules, subsets, sequences, failed)


def list_benchmark(root: Path, subset: str = "", videos: bool = False) -> list[Listed]:
    """With absolute paths. `subset` is taken where the data set has it."""
    if not (root.is_dir() or (videos and root.is_file())):
        raise InputError(f"{root} is not a folder")
    everything = list_sequences(root.absolute(), videos=videos)
    notes = find_left_out(root.absolute(), everything)
    if not (listed := choose_subset(everything, subset)):
        wanted = "a benchmark as published, or folders with img/ and groundtruth_rect.txt"
        if videos:
            wanted += ", or videos with box files of the same names"
        raise InputError("; ".join([f"no sequences in {root}: give {wanted}", *notes]))
    name, count = Counter(item.name for item in listed).most_common(1)[0]
    if count > 1:
        raise InputError(f"{root} holds {count} sequences called {name}")
    for note in notes:
        _log.warning(f"in {root}, {note}")
    return [_taking_stacks(item) for item in listed] if videos else listed


def _taking_stacks(item: Listed) -> Listed:
    return replace(item, read=lambda: item.read().with_stack_as_video())


def read_benchmark(root: Path, videos: bool = True) -> list[AnnotatedSequence]:
    """Its sequences, all of which must be sound."""
    benchmark = Benchmark.read(list_benchmark(root, videos=videos))
    raise_failures(benchmark.failed)
    return benchmark.sequences


def raise_failures(failed: Mapping[str, str], outcome: str = "") -> None:
    if failed:
        raise InputError(
            outcome + a_few([text if name in text else f"{name}: {text}" for name, text in failed.items()])
        )
