"""`sotkit bench`: accuracy and speed beside OpenCV's trackers, on the same frames in the same run."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from sotkit import Tracker
from sotkit_harness import peers
from sotkit_harness.evaluation import Follower, progress_bar, read_benchmark, run_sequence, summarise
from sotkit_harness.report import table


def bench(roots: Sequence[Path], trackers: Sequence[Tracker], peer_folder: Path | None) -> str:
    followers: dict[str, Follower] = {tracker.name: tracker for tracker in trackers}
    if peer_folder:
        followers |= peers.find_peers(peer_folder)
    groups = [(root.resolve().name, read_benchmark(root)) for root in roots]
    original_threads = cv2.getNumThreads()
    cv2.setNumThreads(trackers[0].settings.threads)
    rows = []
    try:
        for group, sequences in groups:
            with progress_bar(sequences) as progress:
                results = [run_sequence(followers, sequence, progress) for sequence in sequences]
            scores = {name: summarise([runs[name] for runs in results]) for name in followers}
            reference = scores.get(peers.REFERENCE, {}).get("fps")
            for name, score in scores.items():
                ratio = f"{score['fps'] / reference:.2f}" if reference else "-"
                init = max(runs[name].init_seconds for runs in results)
                rows.append([group, name, f"{score['auc']:.3f}", f"{score['fps']:.0f}", ratio, f"{init * 1000:.0f}"])
    finally:
        cv2.setNumThreads(original_threads)
    return table(["data", "tracker", "AUC", "updates/s", "x NanoTrack", "slowest init, ms"], rows)
