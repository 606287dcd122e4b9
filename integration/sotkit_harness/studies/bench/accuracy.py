"""`sotkit bench`: accuracy and speed beside OpenCV's trackers, on the same frames in the same run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sotkit import InputError, Tracker
from sotkit_harness.adapters import peers
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.evaluation.scores import summarise
from sotkit_harness.execution.running import Follower, progress_bar, run_sequence
from sotkit_harness.reports.tables import table


def bench(roots: Sequence[Path], trackers: Sequence[Tracker], peer_folder: Path | None) -> str:
    followers: dict[str, Follower] = {tracker.label: tracker for tracker in trackers}
    if peer_folder:
        followers |= peers.find_peers(peer_folder)
    groups = [(root.resolve().name, read_benchmark(root)) for root in roots]
    for group, sequences in groups:
        if all(sequence.length == 1 for sequence in sequences):
            raise InputError(f"{group} has no update to time: each sequence is a single frame")
    rows = []
    with peers.opencv_threads(trackers[0].settings.threads):
        for group, sequences in groups:
            with progress_bar(sequences) as progress:
                results = [run_sequence(followers, sequence, progress) for sequence in sequences]
            scores = {name: summarise([runs[name] for runs in results]) for name in followers}
            reference = scores.get(peers.REFERENCE, {}).get("fps")
            for name, score in scores.items():
                ratio = f"{score['fps'] / reference:.2f}" if reference else "-"
                init = max(runs[name].init_seconds for runs in results)
                slow = np.percentile(np.concatenate([runs[name].seconds[1:] for runs in results]), 99)
                speeds = [f"{score['fps']:.0f}", ratio, f"{init * 1000:.0f}", f"{slow * 1000:.1f}"]
                rows.append([group, name, f"{score['auc']:.3f}", *speeds])
    return table(
        ["data", "tracker", "AUC", "updates/s", "x NanoTrack", "slowest init, ms", "99th percentile, ms"], rows
    )
