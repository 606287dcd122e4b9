"""From folders of results to a folder for the paper."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from sotkit import InputError
from sotkit_harness.evaluation.comparison import Comparison
from sotkit_harness.paper import sections
from sotkit_harness.paper.document import Document, file_stem
from sotkit_harness.paper.pictures import MOST_PANELS, add_pictures, find_scenes
from sotkit_harness.paper.stored import Stored, read_stored
from sotkit_harness.reports.lineup import Choice, Row
from sotkit_harness.reports.plots import missing_letters
from sotkit_harness.reports.publishing import publishing
from sotkit_harness.reports.tables import printable
from sotkit_harness.studies.robustness.levels import Levels

_log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def report(
    results: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    trackers: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    colours: Mapping[str, str] | None = None,
    show: Sequence[str] | Mapping[str, Sequence[int]] = (),
    data: PathLike | Sequence[PathLike] = (),
) -> list[Path]:
    """Write tables, figures and videos of stored results to `out`, and return their paths. No tracker is run.

    `results` are output folders of `sotkit eval` or `sotkit robustness`. `trackers` chooses the rows and their order,
    by the stored names that are also the keys of `rename` and `colours`. `show` names the sequences of the pictures,
    and may give the numbers of their frames. `data` gives each folder's data set, if that is not where it was scored.
    """
    places, roots = _paths(results), _paths(data)
    if not places or len(roots) not in (0, len(places)):
        raise InputError("give one or more folders of results, and either no data set or one for each of them")
    stored = {item.file.resolve(): item for place in places for item in read_stored(place)}.values()
    homes = {(place.parent if place.is_file() else place): root for place, root in zip(places, roots, strict=False)}
    choice = Choice([trackers] if isinstance(trackers, str) else trackers, rename or {}, colours or {})
    lineups = choice.rows(*(item.scores["trackers"] for item in stored))
    parts = {
        prefix: (item, _part(item, rows, choice))
        for prefix, item, rows in zip(_prefixes(list(stored)), stored, lineups, strict=True)
    }
    comparisons = {prefix: part for prefix, (_, part) in parts.items() if isinstance(part, Comparison)}
    shown = _shown(show, list(comparisons.values()))
    if letters := missing_letters(row.name for rows in lineups for row in rows):
        _log.warning(
            "the font of the PDFs and videos lacks %s; --rename gives a tracker another name", "".join(letters)
        )

    with publishing(Path(out), ["report.tex"]) as draft:
        document = Document(draft)
        if comparisons:
            sections.add_overview(document, _by_title(comparisons), _order(choice, list(comparisons.values())))
        for prefix, (item, part) in parts.items():
            if isinstance(part, Levels):
                sections.add_robustness(document, prefix, part)
            else:
                sections.add_evaluation(document, prefix, part)
                _illustrate(document, prefix, part, item.file.parent, homes.get(item.file.parent), shown)
        document.finish()
    return [Path(out, name) for name in draft.names]


def _paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def _part(item: Stored, rows: Sequence[Row], choice: Choice) -> Comparison | Levels:
    if not rows:
        raise InputError(f"{item.file} has none of the chosen trackers")
    part = Levels(item.scores, rows) if item.is_robustness else Comparison(item.scores, rows)
    return part if choice.trackers else part.ranked()


def _prefixes(stored: Sequence[Stored]) -> list[str]:
    """The folder for each one's files."""
    prefixes: list[str] = []
    for item in stored:
        prefixes.append(file_stem(item.scores["dataset"] + ("-robustness" if item.is_robustness else ""), prefixes))
    return prefixes


def _by_title(comparisons: Mapping[str, Comparison]) -> dict[str, Comparison]:
    """Data sets of one name are told apart as their folders are."""
    names = [item.scores["dataset"] for item in comparisons.values()]
    return dict(comparisons) if len(set(names)) < len(names) else dict(zip(names, comparisons.values(), strict=True))


def _order(choice: Choice, comparisons: Sequence[Comparison]) -> list[str]:
    chosen = [printable(choice.names.get(name, name)) for name in choice.trackers]
    return list(dict.fromkeys([*chosen, *(row.name for item in comparisons for row in item.rows)]))


def _shown(
    show: Sequence[str] | Mapping[str, Sequence[int]], comparisons: Sequence[Comparison]
) -> Mapping[str, Sequence[int]]:
    shown = show if isinstance(show, Mapping) else dict.fromkeys([show] if isinstance(show, str) else show, ())
    if unknown := set(shown).difference(*(item.sequences for item in comparisons)):
        raise InputError(f"the scores of `sotkit eval` have no sequence {', '.join(sorted(unknown))}")
    if sum(len(numbers) or 4 for numbers in shown.values()) > MOST_PANELS:
        raise InputError(f"a figure shows at most {MOST_PANELS} frames; name fewer sequences or frames")
    return shown


def _illustrate(
    document: Document,
    prefix: str,
    comparison: Comparison,
    folder: Path,
    root: Path | None,
    shown: Mapping[str, Sequence[int]],
) -> None:
    """The scores need no frames, so pictures that nobody asked for may be left out."""
    names = [name for name in shown if name in comparison.sequences]
    if shown and not names:
        return
    try:
        with document.undone_on_error():
            add_pictures(document, prefix, find_scenes(comparison, folder, root, names), shown)
    except InputError as error:
        if shown or root:
            raise
        _log.warning("there are no frames or videos of %s: %s", comparison.scores["dataset"], error)
