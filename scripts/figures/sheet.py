"""Looking up stored figures for one table, and saying under it where they come from."""

from collections import Counter
from collections.abc import Callable, Sequence
from string import ascii_lowercase

from sotkit_harness.adapters.peers import REFERENCE

from .results import BOX_TRACKERS, Measurement, Results, Row, Variant

MISSING = "\N{EN DASH}"
Table = list[list[str]]  # the header comes first


class Sheet:
    def __init__(self, results: Results, origins: Sequence[str] = ()) -> None:
        """Figures of any but the first of the `origins` get a mark."""
        self._results = results
        self._marks = dict(zip(origins, ["", *(f"<sup>{letter}</sup>" for letter in ascii_lowercase)], strict=False))
        self.used: list[tuple[str, Measurement]] = []  # with their parts

    def variants(self, part: str) -> list[str]:
        """Those that the part has figures of, in the usual order."""

        def rank(text: str) -> tuple[int, str, bool]:
            name = Variant.parse(text).name
            return BOX_TRACKERS.index(name) if name in BOX_TRACKERS else len(BOX_TRACKERS), name, "=false" in text

        return sorted(self._results.measured(part), key=rank)

    def rows(self, part: str, variant: str) -> list[Row]:
        measurement = self._results.measured(part).get(variant)
        return measurement.figures[variant] if measurement else []

    def marked(self, part: str, variant: str, text: str | None) -> str:
        """A figure of the variant, or its name in a row of such figures."""
        if text is None:
            return MISSING
        self.used.append((part, measurement := self._results.measured(part)[variant]))
        return text + self._marks.get(_origin(measurement), "")

    def label(self, part: str, variant: str) -> str:
        return self.marked(part, variant, describe(variant))


def describe(variant: str) -> str:
    name, settings = Variant.parse(variant)
    if name == REFERENCE:
        return "NanoTrack v2 in OpenCV"
    return f"`{name}`, `{' '.join(settings)}`" if settings else f"`{name}`"


def _origin(measurement: Measurement) -> str:
    return "; ".join(filter(None, [f"sotkit {measurement.version} on {measurement.hardware}", measurement.note]))


def render(make: Callable[[Sheet], Table], results: Results, with_commands: bool) -> str:
    make(draft := Sheet(results))
    origins = [origin for origin, _ in Counter(_origin(item) for _, item in draft.used).most_common()]
    header, *rows = make(Sheet(results, origins))
    lines = [_line(header), "|---" * len(header) + "|", *map(_line, rows or [[MISSING] * len(header)])]
    notes = [f"Measured with {origin}." for origin in origins[:1]]
    notes += [f"<sup>{mark}</sup> With {origin}." for mark, origin in zip(ascii_lowercase, origins[1:], strict=False)]
    if any(MISSING in line for line in lines):
        notes.append("A dash stands for a figure that has not been measured.")
    paragraphs = ["\n".join(lines), " ".join(notes)]
    if with_commands and draft.used:
        parts = " ".join(dict.fromkeys(part for part, _ in draft.used))
        commands = "\n".join(dict.fromkeys(command for _, item in draft.used for command in item.commands))
        summary = f"The commands, which <code>measure {parts}</code> repeats"
        paragraphs.append(f"<details><summary>{summary}</summary>\n\n```sh\n{commands}\n```\n\n</details>")
    return "\n\n".join(paragraphs)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
