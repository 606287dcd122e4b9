"""A data set folder, read for evaluation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sotkit import InputError
from sotkit.core import boxes
from sotkit.data.annotated import Listed
from sotkit.data.sequences import AnnotatedSequence, choose_subset, list_sequences

_NAMED_CAUSES = 3


@dataclass(frozen=True)
class Benchmark:
    layouts: list[str]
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
        return cls(sorted({item.layout for item in listed}), subsets, sequences, failed)


def list_benchmark(root: Path, subset: str = "", videos: bool = False) -> list[Listed]:
    """With absolute paths. `subset` is taken where the data set has it."""
    if not (root.is_dir() or (videos and root.is_file())):
        raise InputError(f"{root} is not a folder")
    if not (listed := choose_subset(list_sequences(root.absolute(), videos=videos), subset)):
        raise InputError(
            f"no sequences in {root}: give a benchmark as published, or folders with img/ and groundtruth_rect.txt"
            + ", or videos with box files of the same names" * videos
        )
    name, count = Counter(item.name for item in listed).most_common(1)[0]
    if count > 1:
        raise InputError(f"{root} holds {count} sequences called {name}")
    return listed


def read_benchmark(root: Path) -> list[AnnotatedSequence]:
    """The sequences in frame folders, all of which must be sound."""
    benchmark = Benchmark.read(list_benchmark(root))
    raise_failures(benchmark.failed)
    return benchmark.sequences


def raise_failures(failed: Mapping[str, str], outcome: str = "") -> None:
    if failed:
        raise InputError(
            outcome + a_few([text if name in text else f"{name}: {text}" for name, text in failed.items()])
        )


def a_few(causes: Sequence[str]) -> str:
    return "; ".join(causes[:_NAMED_CAUSES]) + f"; and {len(causes) - _NAMED_CAUSES} more" * (
        len(causes) > _NAMED_CAUSES
    )
