"""What a tracker is called in tables and folders: its name, then the settings that were changed, as in `fct+seed=1`."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from sotkit.core.code import digest

_LONGEST = 120  # a label must fit in a file's name


def compose(name: str, changes: Mapping[str, object]) -> str:
    """The seed comes last. A digest stands in for whatever cannot be spelled out."""
    spelled = "".join(f"+{key}={as_typed(changes[key])}" for key in sorted(changes) if key != "seed")
    label = (name + re.sub(r"[^\w+=.,-]", "_", spelled, flags=re.ASCII))[:_LONGEST].rstrip(".")
    if label != name + spelled:
        label += f"-{digest(name, spelled)[:6]}"
    return f"{label}+seed={changes['seed']}" if "seed" in changes else label


def as_typed(value: object) -> str:
    """As in `--set`, but a file is given by its folder and its stem."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_typed, value))
    if isinstance(value, Path) or (isinstance(value, str) and os.path.isabs(value)):
        path = Path(value).resolve()
        return plain(path.name.rpartition(":")[2] if ":" in path.name else f"{path.parent.name}_{path.stem}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def without_seed(label: str) -> str:
    return re.sub(r"\+seed=\d+$", "", label)


def plain(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)


def identifier(label: str) -> str:
    """For harnesses that take only letters, digits, `_` and `-`."""
    return plain(label.translate(str.maketrans("+=", "--", "()")))


def distinct(trackers: Sequence[tuple[str, str, str]]) -> list[str]:
    """Labels for trackers that are given as label, reference and digest.

    Different trackers of one label gain the name of their folder, or failing that a number.
    """
    folders: dict[str, dict[str, str]] = defaultdict(dict)  # by label, then by digest
    for label, reference, content in trackers:
        folders[label.lower()].setdefault(content, plain(Path(reference).resolve().parent.name))
    labels = []
    for label, _, content in trackers:
        namesakes = folders[label.lower()]
        has_own_folder = len(set(namesakes.values())) == len(namesakes)
        prefix = namesakes[content] if has_own_folder else list(namesakes).index(content) + 1
        labels.append(f"{prefix}-{label}" if len(namesakes) > 1 else label)
    return labels
