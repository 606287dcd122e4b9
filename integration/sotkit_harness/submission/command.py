"""`sotkit submit` and `sotkit validate`: from a test set to a checked archive."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sotkit import InputError
from sotkit.core.files import replacing
from sotkit.data.annotations import format_boxes
from sotkit.data.layouts import Submission
from sotkit.data.left_out import a_few
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.datasets import Benchmark, list_benchmark, raise_failures
from sotkit_harness.execution.collecting import collect
from sotkit_harness.execution.parallel import Parallelism
from sotkit_harness.execution.passes import Pass
from sotkit_harness.execution.running import Run
from sotkit_harness.execution.stored_runs import RECORDS
from sotkit_harness.execution.tracker_specs import Identity, TrackerSpec
from sotkit_harness.submission import archives


def submit(
    root: Path, spec: TrackerSpec, out: Path, partial: bool, parallelism: Parallelism, force: bool = False
) -> str:
    """The boxes are kept in a folder beside the archive, from which a broken run resumes."""
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise InputError(f"the output {out} must be a file that ends in .zip")
    submission, sequences, failed = _test_set(root)
    if not partial and (
        gap := next(archives.incompleteness(submission, [*(s.name for s in sequences), *failed]), None)
    ):
        raise InputError(f"{root} is not the whole test set: {gap}; --partial allows that")
    results = out.with_name(f"{out.stem}-results")
    _check_replaceable(out, results)
    collected = collect([Pass(sequence) for sequence in sequences], [spec], results, parallelism, force)
    raise_failures(failed | collected.failed, "no archive was written; repair this and run the command again: ")
    (tracker,) = collected.identities
    with replacing(out) as scratch:
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            for sequence in sequences:
                for name, text in _files(submission, sequence.name, collected.runs[tracker.name][sequence.name]):
                    archive.writestr(name, text)
        summary = _judged(out, archives.validate(scratch, partial, submission, sequences))
    return "\n".join([summary, *(_protocol_warnings(tracker, submission.name) if submission.has_protocol else ())])


def _check_replaceable(archive: Path, results: Path) -> None:
    """An archive of ours holds only text files, and has its results beside it."""
    if not archive.exists():
        return
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(archive) as opened:
        if any(results.glob(f"*/{RECORDS}")) and all(name.endswith(".txt") for name in opened.namelist()):
            return
    raise InputError(f"{archive} exists, and is not known to come from `sotkit submit`; move it, or give another --out")


def check(path: Path, root: Path | None, partial: bool) -> str:
    if not root:
        return _judged(path, archives.validate(path, partial)) + " Row counts were not checked: that needs --root."
    submission, sequences, failed = _test_set(root)
    raise_failures(failed)
    return _judged(path, archives.validate(path, partial, submission, sequences))


def _test_set(root: Path) -> tuple[Submission, Sequence[AnnotatedSequence], dict[str, str]]:
    listed = list_benchmark(root, "test")
    kinds = {(item.layout.name, item.subset or "test") for item in listed}
    submission = next(
        (kind for kind in listed[0].layout.submissions if {(listed[0].layout.name, kind.subset)} == kinds), None
    )
    if not submission:
        found = " and ".join(sorted({f"{item.layout.name} {item.subset}".strip() for item in listed}))
        known = ", ".join(kind.name for kind in archives.SUBMISSIONS)
        raise InputError(f"{root} holds {found}, not the test set of any of {known}")
    benchmark = Benchmark.read(listed, may_withhold=True)
    return submission, benchmark.sequences, benchmark.failed


def _files(submission: Submission, name: str, run: Run) -> Iterator[tuple[str, str]]:
    if submission.has_repetitions:
        yield f"{name}/{name}_001.txt", format_boxes(run.boxes)
        yield f"{name}/{name}_time.txt", "".join(f"{seconds:.8f}\n" for seconds in run.seconds)
    else:
        yield f"{name}.txt", format_boxes(run.boxes)


def _judged(path: Path, verdict: archives.Verdict) -> str:
    name, size = verdict.submission.name, verdict.submission.size
    if verdict.problems:
        raise InputError(f"{path} is not valid for {name}: {a_few(verdict.problems)}")
    return f"{path} is valid for {name}, with {verdict.sequences} of its {size} test sequences."


def _protocol_warnings(tracker: Identity, protocol: str) -> Iterator[str]:
    if protocol not in tracker.protocols:
        data = ", ".join(item.partition(" (")[0] for item in tracker.trained_on)
        cause = f"was trained on {data}" if data else "has no record of its training data"
        yield (
            f"Warning: {protocol}'s protocol allows training on its train split only, and {tracker.name} is not known "
            f"to follow it: it {cause}. Say so when you publish, or retrain it as docs/evaluation.md shows."
        )
