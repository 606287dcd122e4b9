"""`sotkit bench`: accuracy and speed beside OpenCV's trackers, on the same frames in the same run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sotkit import InputError, Tracker
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.adapters import peers
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.evaluation.scores import summarise
from sotkit_harness.execution.running import Follower, Run, progress_bar, run_sequence
from sotkit_harness.reports.tables import table

_HEADER = ["data", "tracker", "AUC", "updates/s", "x NanoTrack", "slowest init, ms", "99th percentile, ms", "precision"]


def bench(
    roots: Sequence[Path], trackers: Sequence[Tracker], peer_folder: Path | None, names: Sequence[str] = ()
) -> str:
    followers: dict[str, Follower] = {tracker.label: tracker for tracker in trackers}
    if peer_folder:
        followers |= peers.find_peers(peer_folder)
    groups = _groups(roots, names)
    for group, sequences in groups:
        if all(sequence.length == 1 for sequence in sequences):
            raise InputError(f"{group} has no update to time: each sequence is a single frame")
    rows = []
    with peers.opencv_threads(trackers[0].settings.threads):
        for group, sequences in groups:
            results = _run_each_alone(followers, sequences)
            scores = {name: summarise(runs) for name, runs in results.items()}
            reference = scores.get(peers.REFERENCE, {}).get("fps")
            for name, score in scores.items():
                ratio = f"{score['fps'] / reference:.2f}" if reference else "-"
                init = max(run.init_seconds for run in results[name])
                slow = np.percentile(np.concatenate([run.seconds[1:] for run in results[name]]), 99)
                speeds = [f"{score['fps']:.0f}", ratio, f"{init * 1000:.0f}", f"{slow * 1000:.1f}"]
                rows.append([group, name, f"{score['auc']:.3f}", *speeds, f"{score['precision']:.3f}"])
    return table(_HEADER, rows)


def _groups(roots: Sequence[Path], names: Sequence[str]) -> list[tuple[str, list[AnnotatedSequence]]]:
    groups = [(root, [item for item in read_benchmark(root) if not names or item.name in names]) for root in roots]
    if unknown := set(names).difference(item.name for _, sequences in groups for item in sequences):
        raise InputError(f"none of the data sets has a sequence {', '.join(sorted(unknown))}")
    return [(root.resolve().name, sequences) for root, sequences in groups if sequences]


def _run_each_alone(followers: dict[str, Follower], sequences: Sequence[AnnotatedSequence]) -> dict[str, list[Run]]:
    """Each frame is decoded just before its update, as in the harnesses. Decoding ahead would keep caches warm."""
    results: dict[str, list[Run]] = {name: [] for name in followers}
    with progress_bar([*sequences] * len(followers)) as progress:
        for sequence in sequences:
            for name, follower in followers.items():
                results[name] += run_sequence({name: follower}, sequence, progress, chunk_bytes=0).values()
    return results
