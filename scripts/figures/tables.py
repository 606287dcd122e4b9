"""The tables of the docs, by the names in their markers."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sotkit_harness.adapters.peers import REFERENCE

from .both_experts import STRIDES
from .exploration import STEPS
from .results import AUC_GROUPS, BOX_TRACKERS, PRECISION_GROUP, Row, Variant
from .sheet import MISSING, Sheet, Table, describe

RATIO = "x NanoTrack"
_SCORES = {group: group for group in AUC_GROUPS} | {PRECISION_GROUP: f"{PRECISION_GROUP} (precision)"}
_HEADLINE = {
    "dtnet:refine=true": "`dtnet`, the default",
    "dtnet:refine=false": "`dtnet` with `refine=False`",
    "dtnet-fast:refine=false": "`dtnet-fast`",
    "dtnet-fast:refine=true": "`dtnet-fast` with `refine=True`",
    **{f"{name}:refine=false": f"`{name}`" for name in ("noisyotnet", "goturn-stylized", "atom", "siamrpnpp")},
    REFERENCE: describe(REFERENCE),
}


def accuracy_part(variant: str) -> str:
    return "peers" if variant == REFERENCE else "accuracy"


def _score(sheet: Sheet, variant: str, group: str) -> str:
    rows = sheet.rows(part := accuracy_part(variant), variant)
    return sheet.marked(part, variant, rows[0].get(group) if rows else None)


def _span(rows: Sequence[Row], column: str, digits: int = 0) -> str | None:
    """From the lowest figure to the highest."""
    values = [float(row[column]) for row in rows if column in row]
    return " to ".join(dict.fromkeys(f"{end(values):.{digits}f}" for end in (min, max))) if values else None


def _highest(rows: Sequence[Row], column: str) -> str:
    return max((row[column] for row in rows if column in row), key=float, default=MISSING)


def _headline(sheet: Sheet) -> Table:
    table = [["Tracker", *AUC_GROUPS, "Frames per second", "Times NanoTrack's speed"]]
    for variant, label in _HEADLINE.items():
        rows = sheet.rows("speed", variant)
        speeds = [sheet.marked("speed", variant, text) for text in (_span(rows, "updates/s"), _span(rows, RATIO, 1))]
        table.append([label, *(_score(sheet, variant, group) for group in AUC_GROUPS), *speeds])
    return table


def _accuracy(sheet: Sheet) -> Table:
    table = [["Tracker", *_SCORES.values()]]
    for name in dict.fromkeys([*BOX_TRACKERS, *(Variant.parse(text).name for text in sheet.variants("accuracy"))]):
        pair = f"{name}:refine=false", f"{name}:refine=true"
        table.append([describe(name), *(" / ".join(_score(sheet, item, key) for item in pair) for key in _SCORES)])
    return [*table, [describe(REFERENCE), *(_score(sheet, REFERENCE, group) for group in _SCORES)]]


def _speed(part: str, sheet: Sheet) -> Table:
    table = [["Tracker", *AUC_GROUPS, "Frames per second", "Slowest `init`, ms", "99th percentile of `update`, ms"]]
    for variant in sheet.variants(part):
        rows = sheet.rows(part, variant)
        ratios = {row["data"]: row[RATIO] for row in rows}
        times = [_highest(rows, column) for column in ("slowest init, ms", "99th percentile, ms")]
        cells = [*(ratios.get(group, MISSING) for group in AUC_GROUPS), _span(rows, "updates/s") or MISSING, *times]
        table.append([sheet.label(part, variant), *cells])
    return table


def _as_stored(part: str, columns: Mapping[str, str], sheet: Sheet) -> Table:
    """`columns` gives a heading for each stored column. Rows that have none of them belong to another table."""
    return [["Tracker", *columns.values()]] + [
        [sheet.label(part, variant), *(row.get(column, MISSING) for column in columns)]
        for variant in sheet.variants(part)
        for row in sheet.rows(part, variant)
        if row.keys() & columns.keys()
    ]


def _all_columns(part: str, sheet: Sheet) -> Table:
    columns = [column for variant in sheet.variants(part) for row in sheet.rows(part, variant) for column in row]
    return _as_stored(part, {column: column for column in columns}, sheet)


def _masks(sheet: Sheet) -> Table:
    return _as_stored("masks", {"J": "Mean J", "updates/s": "Frames per second", RATIO: "Times NanoTrack"}, sheet)


def _unlabelled(part: str, columns: Mapping[str, str], sheet: Sheet) -> Table:
    """For a part whose rows are not those of trackers."""
    rows = [(variant, row) for variant in sheet.variants(part) for row in sheet.rows(part, variant)]
    cells = [[sheet.marked(part, variant, row.get(column)) for column in columns] for variant, row in rows]
    return [list(columns.values()), *cells]


_REPORT = {key: key for key in ("Sequences", "Frames of each", "Frame size", "Trackers", "Seconds")}
_EXPLORATION = {"noise": "Noise", **{str(step): f"Step {step}" for step in STEPS}}
_MAX = {"answer": "Answer", **{key: key for key in STRIDES}, "mean": "Mean", "lead": "`dtnet-max`'s lead (95%)"}
_LOST = {
    "held": "IoU over 0.5",
    "held on book": "The same, on `book`",
    "missed": "IoU of 0",
    "absent": "Target absent",
    "presence_auc": "`presence_auc` on aerial",
}
_CUTAWAY = {
    "gap": "Gap",
    "sequences": "Sequences",
    "loss flagged": "Loss flagged",
    "back within 20 frames": "Recovered",
}
_CORRECTIONS = {
    "given boxes": "Given boxes",
    "AUC with correct": "AUC with `correct`",
    "AUC with init": "AUC with `init`",
    "lead of correct (95%)": "Lead of `correct` (95%)",
}
_INTERFACES = {
    "frame": "Frame",
    "target": "Target",
    "threads": "Threads",
    "arrays": "Arrays",
    RATIO: "Times NanoTrack",
    "PIL": "PIL",
    "TraX": "TraX",
    "track": "`sotkit track`",
}
_TARGETS = {
    "targets: 1": "1 target, ms",
    "targets: 10": "10 targets, ms",
    "targets: 32": "32 targets, ms",
    "first start, s": "First start, s",
    "later starts, s": "Later starts, s",
}
_ROBUSTNESS = {"L0 (clean)": "Clean"} | {f"L{level} (drop)": f"Severity {level}" for level in range(1, 6)}

TABLES: dict[str, Callable[[Sheet], Table]] = {
    "headline": _headline,
    "accuracy": _accuracy,
    "speed": partial(_speed, "speed"),
    "avx2": partial(_speed, "avx2"),
    "starts": partial(_as_stored, "starts", _SCORES | {"all": "AUC on all but sky", "lead": "Lead over it (95%)"}),
    "masks": _masks,
    "lost": partial(_as_stored, "lost", _LOST),
    "cutaway": partial(_as_stored, "cutaway", _CUTAWAY),
    "corrections": partial(_as_stored, "corrections", _CORRECTIONS),
    "interfaces": partial(_as_stored, "interfaces", _INTERFACES),
    "targets": partial(_as_stored, "interfaces", _TARGETS),
    "switch": partial(_all_columns, "switch"),
    "components": partial(_all_columns, "components"),
    "robustness": partial(_as_stored, "robustness", _ROBUSTNESS),
    "exploration": partial(_unlabelled, "exploration", _EXPLORATION),
    "max": partial(_unlabelled, "max", _MAX),
    "report": partial(_unlabelled, "report", _REPORT),
}
