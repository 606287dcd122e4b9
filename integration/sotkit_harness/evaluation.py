"""`sotkit eval`: from a data set folder to boxes, scores and a report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from sotkit import InputError
from sotkit.core import boxes
from sotkit.core.boxes import Floats
from sotkit.core.files import read_text, write_text
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness import metrics
from sotkit_harness.benchmarks import Benchmark, list_benchmark, raise_failures
from sotkit_harness.failures import Trace, worst_sequences
from sotkit_harness.other_results import find_results, read_results
from sotkit_harness.parallel import Parallelism
from sotkit_harness.report import html_report
from sotkit_harness.results import StoredRuns, collect
from sotkit_harness.rules import RULES, Rule, Tally, choose_rule, combined
from sotkit_harness.running import Run
from sotkit_harness.tracker_specs import TrackerSpec

SCORES_FORMAT = 1


@dataclass(frozen=True)
class _Entrant:
    runs: Mapping[str, Sequence[Run]]  # by sequence; GOT-10k repeats those of a random tracker
    facts: Mapping[str, Any]  # for scores.json, beside what the runs give


def summarise(runs: Sequence[Run]) -> dict[str, float]:
    """By the OTB rule."""
    return {
        "auc": fmean(run.auc for run in runs),
        "precision": fmean(metrics.precision(run.boxes, run.truth) for run in runs),
        "fps": 0.0,
    } | _speed(runs)


def _speed(runs: Sequence[Run]) -> dict[str, float]:
    updates, seconds = sum(len(run.rows) - 1 for run in runs), sum(run.update_seconds for run in runs)
    return {"fps": updates / seconds if seconds > 0 else 0.0} if np.isfinite(seconds) else {}


def evaluate(
    root: Path,
    specs: Sequence[TrackerSpec],
    out: Path,
    parallelism: Parallelism = Parallelism(),  # noqa: B008
    compared: Sequence[Path] = (),
    subset: str = "",
    rule: str | None = None,
) -> dict[str, Any]:
    """Write each tracker's boxes, then scores.json and report.html. Returns the scores, which name failed sequences."""
    benchmark = Benchmark.read(list_benchmark(root, subset, videos=True))
    if subset and subset != benchmark.subset:
        raise InputError(f"{root} has no subset {subset!r}" + f"; it has {benchmark.subset!r}" * bool(benchmark.subset))
    rule, failed, judges = choose_rule(benchmark, rule), dict(benchmark.failed), {}
    for sequence in benchmark.sequences:
        try:
            judges[sequence.name] = RULES[rule](sequence)
        except InputError as error:
            failed[sequence.name] = str(error)
    sequences = [judge.sequence for judge in judges.values()]
    others = _compared(compared, sequences) if sequences else {}
    collected = collect(sequences, specs, out, parallelism)
    failed |= collected.failed
    if not (sequences := [sequence for sequence in sequences if sequence.name not in failed]):
        raise_failures(failed, "no sequence could be scored: ")

    own = {
        tracker.name: _Entrant(
            {name: [run] for name, run in collected.runs[tracker.name].items()},
            {"settings": tracker.settings, "digest": tracker.digest},
        )
        for tracker in collected.identities
    }
    dataset = root.resolve().name
    entrants = dict(_earlier(out, dataset, sequences, skip=[*own, *others])) | own
    for name, entrant in others.items():
        entrants[f"{name} (compared)" if name in own else name] = entrant
    scored = [judges[sequence.name] for sequence in sequences]
    entries, traces = {}, {}
    for name, entrant in entrants.items():
        entries[name], traces[name] = _score(entrant, scored)
    scores = {
        "format": SCORES_FORMAT,
        "dataset": dataset,
        "layout": ", ".join(benchmark.layouts),
        "subset": benchmark.subset,
        "rule": RULES[rule].text,
        "rule_name": rule,
        "failed": failed,
        "trackers": entries,
    }
    write_text(out / "scores.json", json.dumps(scores, indent=1, default=str) + "\n")
    write_text(out / "report.html", html_report(scores, worst_sequences(scores, sequences, traces)))
    return scores


def _compared(folders: Sequence[Path], sequences: Sequence[AnnotatedSequence]) -> dict[str, _Entrant]:
    found: dict[str, Path] = {}
    for folder in folders:
        for name, path in find_results(folder, sequences).items():
            found[name if found.get(name, path) == path else str(path)] = path
    return {name: _Entrant(read_results(path, sequences), {"results": str(path)}) for name, path in found.items()}


def _earlier(
    out: Path, dataset: str, sequences: Sequence[AnnotatedSequence], skip: Sequence[str]
) -> Iterator[tuple[str, _Entrant]]:
    """The trackers that an earlier run scored stay in the comparison, while their results are there."""
    entries = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # no file, or not one of ours
        scores = json.loads(read_text(out / "scores.json"))
        if (scores["format"], scores["dataset"]) == (SCORES_FORMAT, dataset):
            entries = {name: dict(entry) for name, entry in scores["trackers"].items() if name not in skip}
    stores = {sequence.name: StoredRuns(sequence) for sequence in sequences if entries}
    for name, entry in entries.items():
        kept, runs = ["settings", "digest", "results"], None
        if "digest" in entry:
            loaded = {key: [run] for key, store in stores.items() if (run := store.load(out / name, entry["digest"]))}
            runs = loaded if len(loaded) == len(stores) else None
        elif "results" in entry or set(entry.get("sequences", ())) == set(stores):
            kept += [] if "results" in entry else ["fps", "long_term"]  # from before results had records
            with suppress(InputError, OSError):
                runs = read_results(Path(entry.get("results", out / name)), sequences)
        if runs:
            yield name, _Entrant(runs, {key: entry[key] for key in kept if key in entry})
        else:
            print(f"{name} leaves the comparison: it has no results for all of these sequences as they are now")


def _score(entrant: _Entrant, judges: Sequence[Rule]) -> tuple[dict[str, Any], dict[str, Trace]]:
    """A tracker's entry in scores.json, and its course on each sequence."""
    tallies, by_sequence, traces, first_runs, first_measures = [], {}, {}, [], []
    by_attribute: dict[str, list[Tally]] = {}
    for judge in judges:
        name = judge.sequence.name
        runs = entrant.runs[name]
        measures = [judge.measure(run.boxes if "digest" in entrant.facts else run.rows) for run in runs]
        tallies.append(tally := _tally(judge, measures))
        by_sequence[name] = tally.scores | _speed(runs)
        for attribute, frames in judge.sequence.attributes.items():
            if np.any(frames):
                part = tally if frames is True else _tally(judge, [item[frames] for item in measures])
                by_attribute.setdefault(attribute, []).append(part)
        traces[name] = Trace(runs[0].rows, measures[0][:, 0])
        first_runs.append(runs[0])
        first_measures.append(measures[0])

    total, headline = combined(tallies), next(iter(judges[0].columns))
    entry = {**entrant.facts, **total.scores, **_speed(first_runs)}
    entry["interval"] = metrics.interval(*np.transpose([(item.scores[headline], item.weight) for item in tallies]))
    has_absence = not all(boxes.is_present(run.truth).all() for run in first_runs)
    if has_absence and not any(np.isnan(run.scores).any() for run in first_runs):
        entry["long_term"] = judges[0].long_term(first_runs, first_measures)
    entry["attributes"] = {key: combined(parts).scores | {"count": len(parts)} for key, parts in by_attribute.items()}
    entry["curves"] = {key: curve.tolist() for key, curve in total.curves.items()}
    return entry | {"sequences": by_sequence}, traces


def _tally(judge: Rule, repetitions: Sequence[Floats]) -> Tally:
    tally = combined([judge.tally(measures) for measures in repetitions])
    return tally._replace(weight=tally.weight / len(repetitions))
