"""Trackers that one command measures together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import sotkit
from sotkit import InputError, Tracker
from sotkit.core.registry import Entry

from .results import Figures, Row, Variant


@dataclass
class Batch:
    """Its variants have the same settings."""

    variants: list[Variant]

    @property
    def options(self) -> list[str]:
        settings = [word for setting in self.variants[0].settings for word in ("--set", setting)]
        return ["--tracker", *(variant.name for variant in self.variants), *settings]

    @cached_property
    def trackers(self) -> dict[str, Tracker]:
        """By variant."""
        return {str(variant): sotkit.create(variant.name, **_settings(variant)) for variant in self.variants}

    def sort_rows(self, rows: Iterable[Row]) -> Figures:
        """The rows of a printed table, by the variant whose label is in their column `tracker`."""
        variants = {tracker.label: variant for variant, tracker in self.trackers.items()}
        figures: Figures = {}
        for row in rows:
            label = row.pop("tracker")
            figures.setdefault(variants.get(label, label), []).append(row)
        return figures


def make_batches(texts: Sequence[str], both_ways: bool, alone: bool) -> list[Batch]:
    """Each variant says whether it refines, so that its figures stay true when a default changes."""
    variants = []
    for variant in map(Variant.parse, texts):
        if "refine" in _settings(variant):
            variants.append(variant)
            continue
        for refines in (False, True) if both_ways else (dict(Entry(variant.name).settings())["refine"],):
            variants.append(variant.with_setting(f"refine={str(refines).lower()}"))
    batches: dict[object, Batch] = {}
    for variant in dict.fromkeys(variants):
        batches.setdefault(variant if alone else variant.settings, Batch([])).variants.append(variant)
    return list(batches.values())


def _settings(variant: Variant) -> dict[str, str]:
    if not all("=" in setting for setting in variant.settings):
        raise InputError(f"{variant} is not NAME:KEY=VALUE,...")
    return dict(setting.split("=", 1) for setting in variant.settings)
