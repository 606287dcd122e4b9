"""The sequences that a command is asked to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sotkit import InputError
from sotkit.data.layouts import Listed
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.datasets import Benchmark, list_benchmark, raise_failures


class DataSet(NamedTuple):
    name: str
    sequences: list[AnnotatedSequence]


@dataclass(frozen=True)
class Selection:
    """What `--subset` and `--sequence` ask for."""

    subset: str = ""
    names: Sequence[str] = ()

    def listed(self, *roots: Path) -> list[list[Listed]]:
        """For each root. The subset and each name must be found in at least one."""
        found = [list_benchmark(root, self.subset, videos=True) for root in roots]
        lacks = f"{roots[0]} has no" if len(roots) == 1 else "none of the data sets has a"
        subsets = {item.subset for listed in found for item in listed} - {""}
        if self.subset and self.subset not in subsets:
            other = f"; found {', '.join(map(repr, sorted(subsets)))}" if subsets else ""
            raise InputError(f"{lacks} subset {self.subset!r}{other}")
        if unknown := set(self.names).difference(item.name for listed in found for item in listed):
            raise InputError(f"{lacks} sequence {', '.join(sorted(unknown))}")
        return [[item for item in listed if not self.names or item.name in self.names] for listed in found]

    def read(self, *roots: Path) -> list[DataSet]:
        """Those with any of the sequences, all of which must be sound."""
        data = []
        for root, listed in zip(roots, self.listed(*roots), strict=True):
            raise_failures((benchmark := Benchmark.read(listed)).failed)
            if benchmark.sequences:
                data.append(DataSet(root.resolve().name, benchmark.sequences))
        return data
