"""`sotkit vot init`: registers trackers in a workspace, and can give it local sequences."""

import configparser
import filecmp
import io
import json
import logging
import os
import re
import shlex
import sys
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import yaml

import sotkit
from sotkit import InputError
from sotkit.core import boxes, labels
from sotkit.core.extras import require_extra
from sotkit.core.files import exclusive, read_text, write_text
from sotkit.core.registry import Entry
from sotkit.core.settings import HARDWARE_SETTINGS
from sotkit.data.annotations import format_boxes
from sotkit.data.sequences import AnnotatedSequence
from sotkit_harness.evaluation.datasets import read_benchmark
from sotkit_harness.execution.tracker_specs import TrackerSpec
from sotkit_harness.vot import BLOCK_BEGIN, BLOCK_END, REGISTRY, SERVER, SETTINGS_VARIABLE, TRACKER_VARIABLE
from sotkit_harness.vot.stacks import anchors, local_stack

_log = logging.getLogger(__name__)

_CONFIG = {"registry": ["./trackers.ini"], "stack": "stack.yaml"}
# The toolkit strips names, and puts them in glob and % patterns, and in TraX's quoted ASCII messages.
_AWKWARD = re.compile(r'[^ -~]|[%*?\["\\]|^ | $|(?<=^list)\.(?=txt$)')
_MASK_TIMEOUT = 600  # seconds per reply: on a CPU, a few objects take a mask tracker past the default of 30


def init_workspace(
    workspace: Path,
    root: Path | None,
    extra: Sequence[str],
    settings: Mapping[str, str],
    experiments: Sequence[str] = (),
) -> list[str]:
    """Register all trackers, and the `extra` ones with `settings`. Returns their names."""
    require_extra("vot", "a workspace")
    if not str(workspace.resolve()).isascii():
        raise InputError(f"{workspace.resolve()} has non-ASCII characters, which TraX cannot send")
    if root and "%" in str(workspace.resolve()):
        raise InputError(f"{workspace.resolve()} has a %, which the toolkit takes for the place of a frame's number")
    if settings and not extra:
        raise InputError("--set needs --tracker, to say which tracker the settings are for")
    if experiments and not root:
        raise InputError("--experiments needs --sequences; an official stack brings its own")
    sequences = read_benchmark(root, videos=False) if root else []
    trackers = {name: (name, TrackerSpec(name)) for name in sotkit.list_trackers()} | _named(extra, settings)

    with exclusive(workspace):
        sequences = _with_plain_names(sequences, _listed(workspace / "sequences"))
        registry, registered = _with_trackers(workspace / REGISTRY, trackers)
        _check_config(workspace, sequences)
        if sequences:
            stack = local_stack(sequences, experiments or ["baseline"])
            _check_stack(workspace / "stack.yaml", experiments)
            _add_sequences(workspace / "sequences", sequences)
            for name, content in (("stack.yaml", stack), ("config.yaml", _CONFIG)):
                if not (workspace / name).exists():
                    write_text(workspace / name, yaml.safe_dump(content, sort_keys=False))
        write_text(workspace / REGISTRY, registry)
    return [name for name in trackers if name in registered]


def _named(references: Sequence[str], settings: Mapping[str, str]) -> dict[str, tuple[str, TrackerSpec]]:
    """By the toolkit's identifier, each tracker's label and its absolute paths: it is started in a temporary folder."""
    specs, described = [TrackerSpec.of(reference, settings) for reference in references], []
    for spec in specs:
        entry = Entry(spec.reference)
        if spec.reference in sotkit.list_trackers() and HARDWARE_SETTINGS.issuperset(settings):
            described.append((entry.label(settings), spec.reference, entry.name))  # nothing need be loaded
        else:
            tracker = sotkit.create(spec.reference, **dict(spec.settings))
            described.append((tracker.label, spec.reference, tracker.name))
    titles = labels.distinct(described)
    names = labels.distinct(
        [(labels.identifier(title), spec.reference, title) for title, spec in zip(titles, specs, strict=True)]
    )
    return dict(zip(names, zip(titles, specs, strict=True), strict=True))


def _with_absolute_paths(spec: TrackerSpec) -> dict[str, str]:
    """The tracker's own checks know more of its files and folders than a spec does."""
    if not (given := dict(spec.settings)):
        return given
    settings = Entry(spec.reference).settings(**given)
    for key in given:
        if isinstance(value := settings.value_of(key), Path | str):
            given[key] = str(value.resolve()) if isinstance(value, Path) else value
    return given


def _check_stack(path: Path, experiments: Sequence[str]) -> None:
    """A stack is never rewritten: the user may have changed it, and results depend on it."""
    if experiments and path.exists():
        try:
            missing = [name for name in experiments if name not in yaml.safe_load(read_text(path))["experiments"]]
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a stack: {error}") from None
        if missing:
            raise InputError(f"{path} has no experiment {missing[0]}; delete it to get a new one, or use a new folder")


def _with_trackers(path: Path, trackers: Mapping[str, tuple[str, TrackerSpec]]) -> tuple[str, list[str]]:
    """The registry's text with sotkit's block brought up to date, and the names in that block.

    The user's own entries and comments stay.
    """
    before, _, rest = (read_text(path) if path.exists() else "").partition(BLOCK_BEGIN)
    old_block, _, after = rest.partition(BLOCK_END)
    theirs, ours = configparser.ConfigParser(), configparser.ConfigParser()
    ours.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        theirs.read_string(before + after, path.name)
        ours.read_string(old_block, path.name)
    except configparser.Error as error:
        raise InputError(f"cannot read {path}: {error}") from None
    for name, (label, spec) in trackers.items():
        if name in theirs:
            _log.warning("%s has a tracker of its own called %s; ours is left out", path, name)
            ours.remove_section(name)
            continue
        entry = {
            "label": label,
            "protocol": "traxpython",
            "command": SERVER,
            "python": shlex.quote(Path(sys.executable).as_posix()),
            f"env_{TRACKER_VARIABLE}": spec.reference,
            f"env_{SETTINGS_VARIABLE}": json.dumps(_with_absolute_paths(spec)),
        }
        if Entry(spec.reference).tracker_class.gives_masks:
            entry["timeout"] = str(_MASK_TIMEOUT)
        ours[name] = {key: value.replace("%", "%%") for key, value in entry.items()}
    block = io.StringIO()
    ours.write(block)
    start = before.rstrip("\n") + "\n\n" if before.strip() else ""
    return start + BLOCK_BEGIN + block.getvalue() + BLOCK_END + after, ours.sections()


def _check_config(workspace: Path, sequences: Sequence[AnnotatedSequence]) -> None:
    path = workspace / "config.yaml"
    if path.exists():
        try:
            config = yaml.safe_load(read_text(path))
            registries = {(workspace / entry).resolve() for entry in config.get("registry", [])}
        except (yaml.YAMLError, AttributeError, TypeError) as error:
            raise InputError(f"{path} is not a workspace's configuration: {error}") from None
        if not registries & {workspace.resolve(), (workspace / REGISTRY).resolve()}:
            raise InputError(f"add ./trackers.ini to `registry` in {path}, so that the toolkit finds the trackers")
        if sequences and config.get("stack") != _CONFIG["stack"]:
            raise InputError(f"{workspace} has a stack of its own; use --sequences with a new folder")
    for sequence in sequences:
        truth = workspace / "sequences" / sequence.name / "groundtruth.txt"
        if truth.resolve() == sequence.source.resolve():
            raise InputError(f"sequence {sequence.name} is in the workspace already; leave out --sequences")
        description, is_other = truth.with_name("sequence"), any(truth.parent.glob("groundtruth_[!_]*.txt"))
        is_other |= truth.exists() and read_text(truth) != _trajectory(sequence)
        if is_other or (description.exists() and _pattern(sequence) not in read_text(description)):
            raise InputError(f"{truth.parent} already holds another sequence of that name")
        if _has_other_frames(truth.parent, sequence):
            raise InputError(f"{truth.parent} holds other frames, to which its results belong; use a new workspace")


def _has_other_frames(folder: Path, sequence: AnnotatedSequence) -> bool:
    """A corrupted copy has the names and boxes of its source. Links to a data set that has moved lead nowhere."""
    links = ((folder / (_pattern(sequence) % number), frame) for number, frame in enumerate(sequence.frames, 1))
    return any(link.exists() and not filecmp.cmp(link, frame) for link, frame in links)


def _trajectory(sequence: AnnotatedSequence) -> str:
    """Ground truth in the toolkit's format, where a lone 0 marks a frame that is not scored."""
    return "".join(format_boxes(box[None]) if boxes.is_present(box) else "0\n" for box in sequence.boxes)


def _add_sequences(folder: Path, sequences: Sequence[AnnotatedSequence]) -> None:
    for sequence in sequences:
        pattern = _pattern(sequence)
        (folder / sequence.name / "color").mkdir(parents=True, exist_ok=True)
        for number, frame in enumerate(sequence.frames, 1):
            link = folder / sequence.name / (pattern % number)
            if link.is_symlink():
                link.unlink()
            if not link.exists():
                link.symlink_to(frame.resolve())
        files = {
            "groundtruth.txt": _trajectory(sequence),
            "sequence": f"channels.color={pattern}\nformat=default\nfps=30\n",
            "anchor.value": "".join(f"{direction}\n" for direction in anchors(sequence)),
        }
        for name, text in files.items():
            if not (folder / sequence.name / name).exists():  # the user may have changed it
                write_text(folder / sequence.name / name, text)
    names = dict.fromkeys([*_listed(folder), *(sequence.name for sequence in sequences)])
    write_text(folder / "list.txt", "".join(f"{name}\n" for name in names))


def _pattern(sequence: AnnotatedSequence) -> str:
    return f"color/%08d{sequence.frames[0].suffix}"


def _listed(folder: Path) -> list[str]:
    return list(filter(None, read_text(folder / "list.txt").splitlines())) if (folder / "list.txt").exists() else []


def _with_plain_names(sequences: Sequence[AnnotatedSequence], listed: Sequence[str]) -> list[AnnotatedSequence]:
    """A sequence that the workspace has already keeps its name, under which its results are stored."""
    renamed = []
    for sequence in sequences:
        name = sequence.name
        if name not in listed and (plain := _AWKWARD.sub("_", name)) != name:
            name = f"{plain}-{zlib.crc32(os.fsencode(name)):08x}"
            _log.warning("the toolkit cannot take the name %r; it gets %s", sequence.name, name)
        renamed.append(replace(sequence, name=name))
    return renamed
