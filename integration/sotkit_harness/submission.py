"""`sotkit submit` and `sotkit validate`: from a test set to a checked archive."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from sotkit import InputError
from sotkit.core.files import replacing
from sotkit.data.annotations import format_boxes
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness import archives
from sotkit_harness.benchmarks import Benchmark, a_few, list_benchmark, raise_failures
from sotkit_harness.parallel import Parallelism
from sotkit_harness.results import collect
from sotkit_harness.running import Run
from sotkit_harness.tracker_specs import Identity, TrackerSpec


def submit(root: Path, spec: TrackerSpec, out: Path, partial: bool, parallelism: Parallelism) -> str:
    """The boxes are kept in a folder beside the archive, from which a broken run resumes."""
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise InputError(f"the output {out} must be a file that ends in .zip")
    layout, sequences, failed = _test_set(root)
    if not partial and (gap := next(archives.incompleteness(layout, [*(s.name for s in sequences), *failed]), None)):
        raise InputError(f"{root} is not the whole test set: {gap}; --partial allows that")
    collected = collect(sequences, [spec], out.with_name(f"{out.stem}-results"), parallelism)
    raise_failures(failed | collected.failed, "no archive was written; repair this and run the command again: ")
    (tracker,) = collected.identities
    with replacing(out) as scratch:
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            for sequence in sequences:
                for name, text in _files(layout, sequence.name, collected.runs[tracker.name][sequence.name]):
                    archive.writestr(name, text)
        summary = _judged(out, archives.validate(scratch, partial, layout, sequences))
    return "\n".join([summary, *(_protocol_warnings(tracker) if layout == "GOT-10k" else ())])


def check(path: Path, root: Path | None, partial: bool) -> str:
    if not root:
        return _judged(path, archives.validate(path, partial)) + " Row counts were not checked: that needs --root."
    layout, sequences, failed = _test_set(root)
    raise_failures(failed)
    return _judged(path, archives.validate(path, partial, layout, sequences))


def _test_set(root: Path) -> tuple[str, Sequence[AnnotatedSequence], dict[str, str]]:
    listed = list_benchmark(root, "test")
    kinds = {(item.layout, item.subset or "test") for item in listed}
    if len(kinds) > 1 or not kinds <= {(layout, "test") for layout in archives.SIZES}:
        found = " and ".join(sorted({f"{item.layout} {item.subset}".strip() for item in listed}))
        raise InputError(f"{root} holds {found}, not the test set of GOT-10k, TrackingNet or LaSOT")
    if (layout := listed[0].layout) == "LaSOT" and not listed[0].subset:
        training = set(archives.lasot_split("train"))
        if not (listed := [item for item in listed if item.name not in training]):
            raise InputError(f"{root} holds only sequences of LaSOT's training split")
    benchmark = Benchmark.read(listed, may_withhold=True)
    return layout, benchmark.sequences, benchmark.failed


def _files(layout: str, name: str, run: Run) -> Iterator[tuple[str, str]]:
    if layout == "GOT-10k":
        yield f"{name}/{name}_001.txt", format_boxes(run.boxes)
        yield f"{name}/{name}_time.txt", "".join(f"{seconds:.8f}\n" for seconds in run.seconds)
    else:
        yield f"{name}.txt", format_boxes(run.boxes)


def _judged(path: Path, verdict: archives.Verdict) -> str:
    if verdict.problems:
        raise InputError(f"{path} is not valid for {verdict.layout}: {a_few(verdict.problems)}")
    size = archives.SIZES[verdict.layout]
    return f"{path} is valid for {verdict.layout}, with {verdict.sequences} of its {size} test sequences."


def _protocol_warnings(tracker: Identity) -> Iterator[str]:
    if "GOT-10k" not in tracker.protocols:
        data = ", ".join(item.partition(" (")[0] for item in tracker.trained_on)
        cause = f"was trained on {data}" if data else "has no record of its training data"
        yield (
            f"Warning: GOT-10k's protocol allows training on its train split only, and {tracker.name} is not known "
            f"to follow it: it {cause}. Say so when you publish, or retrain it as docs/evaluation.md shows."
        )
