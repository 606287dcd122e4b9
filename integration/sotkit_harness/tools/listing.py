"""`sotkit list`: each tracker, its settings, and what its weights were trained on."""

import textwrap
from pathlib import Path

import sotkit
from sotkit.core import weights
from sotkit.core.registry import Entry


def describe(name: str) -> str:
    try:
        entry = Entry(name)
        chosen = entry.settings()
        settings = {key: getattr(chosen, key) for key in chosen.names()}
        files = [
            path for path in settings.values() if isinstance(path, Path) and (path.parent / weights.MANIFEST).exists()
        ]
        data = dict.fromkeys(item for path in files for item in weights.verify(path).trained_on)
    except sotkit.InputError as error:  # one broken tracker must not hide the others
        return f"{name}\n  unusable: {error}"
    lines = [
        entry.definition.summary,
        "settings: " + " ".join(f"{key}={_as_typed(value)}" for key, value in settings.items()),
    ]
    if data:
        lines.append("trained on: " + "; ".join(data))
    wrapper = textwrap.TextWrapper(100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join([name, *(wrapper.fill(line) for line in lines if line)])


def _as_typed(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return value.name if isinstance(value, Path) else str(value)
