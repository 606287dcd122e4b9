"""got10k 0.1.3's experiments, with the same arguments and results. These download nothing and run on NumPy 2."""
# mypy: allow-subclassing-any

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sotkit import InputError
from sotkit.core.extras import require_extra
from sotkit_harness.adapters.patching import patched

require_extra("got10k", "sotkit_harness.got10k")

from got10k import datasets, experiments  # noqa: E402
from got10k.experiments import ExperimentDTB70, ExperimentGOT10k, ExperimentNfS  # noqa: E402
from got10k.utils.metrics import poly_iou  # noqa: E402

__all__ = [
    "ExperimentDTB70",
    "ExperimentGOT10k",
    "ExperimentNfS",
    "ExperimentOTB",
    "ExperimentTColor128",
    "ExperimentUAV123",
    "ExperimentVOT",
]


def _skipped(*args: Any, **options: Any) -> None:
    pass


class _Local:
    """Takes the sequences that are there."""

    _reader: type
    dataset: Any

    def __init__(self, root_dir: str | Path, *args: Any, **options: Any) -> None:
        with patched(self._reader, _download=_skipped, _check_integrity=_skipped):
            super().__init__(str(root_dir), *args, **options)  # type: ignore[call-arg]
        if not len(self.dataset):
            raise InputError(f"no {self._reader.__name__} sequences in {root_dir}")


class ExperimentOTB(_Local, experiments.ExperimentOTB):
    _reader = datasets.OTB


class ExperimentTColor128(_Local, experiments.ExperimentTColor128):
    _reader = datasets.TColor128


class ExperimentUAV123(_Local, experiments.ExperimentUAV123):
    _reader = datasets.UAV123


@contextmanager
def _old_numpy() -> Iterator[None]:
    """got10k's VOT code uses `np.NaN`, and mixes numbers with arrays of one number."""
    with (
        patched(np, NaN=np.nan),
        patched(experiments.vot, poly_iou=lambda *args, **options: poly_iou(*args, **options).item()),
    ):
        yield


class ExperimentVOT(_Local, experiments.ExperimentVOT):
    _reader = datasets.VOT
    run_supervised = _old_numpy()(experiments.ExperimentVOT.run_supervised)
    run_realtime = _old_numpy()(experiments.ExperimentVOT.run_realtime)
    report = _old_numpy()(experiments.ExperimentVOT.report)

    def __init__(self, root_dir: str | Path, *args: Any, **options: Any) -> None:
        if not Path(root_dir, "list.txt").is_file():
            raise InputError(f"{root_dir} has no list.txt, which names a VOT data set's sequences")
        super().__init__(root_dir, *args, **options)
        # vot-toolkit keeps the frames in color/, and the tags beside it. got10k looks for both in one folder.
        tags_of, read_tags = {_frames(folder): folder for folder in self.dataset.seq_dirs}, self.dataset._fetch_meta
        self.dataset.seq_dirs = [_frames(folder) for folder in self.dataset.seq_dirs]
        self.dataset._fetch_meta = lambda folder, length: read_tags(tags_of[folder], length)


def _frames(folder: str) -> str:
    return str(inner) if (inner := Path(folder, "color")).is_dir() else folder
