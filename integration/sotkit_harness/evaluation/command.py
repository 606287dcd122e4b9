"""`sotkit eval`: from a data set folder to boxes, scores and a report."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sotkit import InputError
from sotkit.core.files import exclusive, read_text, write_text
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.compared import find_results, read_results
from sotkit_harness.evaluation.datasets import Benchmark, raise_failures
from sotkit_harness.evaluation.report import html_report
from sotkit_harness.evaluation.rules import RULES, Rule, choose_rule
from sotkit_harness.evaluation.scores import Entrant, score
from sotkit_harness.evaluation.selection import Selection
from sotkit_harness.execution.collecting import collect
from sotkit_harness.execution.parallel import Parallelism
from sotkit_harness.execution.passes import Pass, spread_passes
from sotkit_harness.execution.running import Run
from sotkit_harness.execution.stored_runs import StoredRuns
from sotkit_harness.execution.tracker_specs import TrackerSpec
from sotkit_harness.reports.replaceable import check_replaceable

_log = logging.getLogger(__name__)

SCORES_FORMAT = 1
SCORES_FILE, REPORT_FILE = "scores.json", "report.html"
_IDENTIFYING = ("settings", "digest", "family", "origin")  # what an entry keeps of a tracker's `Identity`
_NOTHING_SCORED = "no sequence could be scored: "


@dataclass(frozen=True)
class Judged:
    """A data set, with each sequence bound to the rule that scores it."""

    benchmark: Benchmark
    rule: str
    judges: list[Rule]
    failed: dict[str, str]

    @classmethod
    def read(cls, root: Path, selection: Selection = Selection(), rule: str | None = None) -> "Judged":  # noqa: B008
        benchmark = Benchmark.read(selection.listed(root)[0])
        rule, failed, judges = choose_rule(benchmark, rule), dict(benchmark.failed), []
        for sequence in benchmark.sequences:
            try:
                judges.append(RULES[rule](sequence))
            except InputError as error:
                failed[sequence.name] = str(error)
        return cls(benchmark, rule, judges, failed)

    def passes(self, starts: int) -> list[Pass]:
        return [course for judge in self.judges for course in spread_passes(judge.sequence, starts)]


def by_sequence(passes: Sequence[Pass], runs: Mapping[str, Run]) -> dict[str, list[Run]]:
    grouped: dict[str, list[Run]] = {}
    for course in passes:
        grouped.setdefault(course.sequence.name, []).append(runs[course.name])
    return grouped


def evaluate(
    root: Path,
    specs: Sequence[TrackerSpec],
    out: Path,
    parallelism: Parallelism = Parallelism(),  # noqa: B008
    compared: Sequence[Path] = (),
    selection: Selection = Selection(),  # noqa: B008
    rule: str | None = None,
    *,
    starts: int = 1,
    force: bool = False,
) -> dict[str, Any]:
    """Write each tracker's boxes, then scores.json and report.html. Returns the scores, which name failed sequences."""
    if compared and starts > 1:
        raise InputError("--compare cannot go with --starts: other tools' results hold one pass")
    judged, dataset = Judged.read(root, selection, rule), root.resolve().name
    if not judged.judges:
        raise_failures(judged.failed, _NOTHING_SCORED)
    with exclusive(out):
        check_replaceable(out / SCORES_FILE, out / REPORT_FILE)
        others = _compared(compared, [judge.sequence for judge in judged.judges])
        passes, failed, own = judged.passes(starts), judged.failed, {}
        if specs:
            folders = {Path(entrant.facts["results"]).resolve() for entrant in others.values()}
            collected = collect(passes, specs, out, parallelism, force, folders)
            failed = failed | collected.failed
            if not (passes := [course for course in passes if course.sequence.name not in failed]):
                raise_failures(failed, _NOTHING_SCORED)
            for tracker in collected.identities:
                facts = {key: getattr(tracker, key) for key in _IDENTIFYING}
                own[tracker.name] = Entrant(by_sequence(passes, collected.runs[tracker.name]), facts)
        new = own | {f"{name} (compared)" if name in own else name: entrant for name, entrant in others.items()}
        stored = _stored_entries(out, dataset)
        entrants = dict(_earlier(out, {name: stored[name] for name in stored if name not in new}, passes)) | new
        if not entrants:
            raise InputError(f"give --tracker, --compare or both; {out} has no results for these sequences")
        entrants = {name: entrants[name] for name in (*stored, *new) if name in entrants}  # places decide colours

        judges = [judge for judge in judged.judges if judge.sequence.name not in failed]
        entries, traces = {}, {}
        for name, entrant in entrants.items():
            entries[name], traces[name] = score(entrant, judges)
        scores = {
            "format": SCORES_FORMAT,
            "dataset": dataset,
            "layout": ", ".join(judged.benchmark.layouts),
            "subset": judged.benchmark.subset,
            "rule": RULES[judged.rule].text,
            "rule_name": judged.rule,
            "starts": starts,
            "root": str(root.absolute()),
            "failed": failed,
            "weights": {name: trace.weight for name, trace in next(iter(traces.values())).items()},
            "trackers": entries,
        }
        write_text(out / SCORES_FILE, json.dumps(scores, indent=1, default=str) + "\n")
        write_text(out / REPORT_FILE, html_report(scores, [judge.sequence for judge in judges], traces))
    return scores


def _compared(folders: Sequence[Path], sequences: Sequence[AnnotatedSequence]) -> dict[str, Entrant]:
    found: dict[str, Path] = {}
    for folder in folders:
        for name, path in find_results(folder, sequences).items():
            found[name if found.get(name, path) == path else str(path)] = path
    return {name: Entrant(read_results(path, sequences), {"results": str(path)}) for name, path in found.items()}


def _stored_entries(out: Path, dataset: str) -> dict[str, dict[str, Any]]:
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # no file, or not one of ours
        scores = json.loads(read_text(out / SCORES_FILE))
        if (scores["format"], scores["dataset"]) == (SCORES_FORMAT, dataset):
            return {name: dict(entry) for name, entry in scores["trackers"].items()}
    return {}


def _earlier(out: Path, entries: Mapping[str, dict[str, Any]], passes: Sequence[Pass]) -> Iterator[tuple[str, Entrant]]:
    """The trackers that an earlier run scored stay in the comparison, while their results are there."""
    stores = {course.name: StoredRuns(course) for course in passes if entries}
    sequences = [course.sequence for course in passes if not course.start]
    for name, entry in entries.items():
        kept, runs = [*_IDENTIFYING, "results"], None
        if "digest" in entry:
            loaded = {key: run for key, store in stores.items() if (run := store.load(out / name, entry["digest"]))}
            runs = by_sequence(passes, loaded) if len(loaded) == len(stores) else None
        elif len(sequences) == len(passes) and ("results" in entry or set(entry.get("sequences", ())) == set(stores)):
            kept += [] if "results" in entry else ["fps", "long_term"]  # from before results had records
            with suppress(InputError, OSError):
                runs = read_results(Path(entry.get("results", out / name)), sequences)
        if runs:
            yield name, Entrant(runs, {key: entry[key] for key in kept if key in entry})
        else:
            _log.info("%s leaves the comparison: it lacks results for these sequences and starts as they are now", name)
