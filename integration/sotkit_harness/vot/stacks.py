"""The stack of experiments for local sequences."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sotkit import InputError
from sotkit.core import boxes
from sotkit.data.sequences import AnnotatedSequence

_ANCHOR_SPACING = 50  # frames, as in the challenges
_ACCURACY = {"type": "average_accuracy", "name": "accuracy", "burnin": 1}
_LONG_TERM = {"type": "average_tpr", "name": "long_term"}


def local_stack(sequences: Sequence[AnnotatedSequence], names: Sequence[str]) -> dict[str, Any]:
    gappy = [sequence.name for sequence in sequences if not boxes.is_present(sequence.boxes).all()]
    if gappy and "supervised" in names:
        raise InputError(f"a supervised experiment needs a box in every frame, and sequence {gappy[0]} lacks some")
    # The challenges average their expected overlap over the typical lengths of their own sequences.
    typical = np.percentile([len(sequence.boxes) - 1 for sequence in sequences], [25, 75]).astype(int).tolist()

    def short_term(kind: str, **options: Any) -> dict[str, Any]:
        eao = {"type": f"{kind}_eao_score", "name": "eao", "low": typical[0] // 2, "high": typical[1]}
        return {"type": kind, **options, "analyses": [{"type": f"{kind}_average_ar", "name": "ar"}, eao]}

    experiments = {
        "baseline": {"type": "unsupervised", "analyses": [_ACCURACY, _LONG_TERM] if gappy else [_ACCURACY]},
        "supervised": short_term("supervised", skip_initialize=5),
        "multistart": short_term("multistart"),
        "realtime": short_term("multistart", realtime={"grace": 3}),
        "longterm": {
            "type": "unsupervised",
            "analyses": [dict(_LONG_TERM), {"type": "pr_curve"}, {"type": "f_curve"}],
        },
    }
    return {"title": "Local sequences", "experiments": {name: experiments[name] for name in names}}


def anchors(sequence: AnnotatedSequence) -> list[int]:
    """Per frame, 1 or -1 where a multi-start run begins, towards the farther end; otherwise 0."""
    present, length = np.flatnonzero(boxes.is_present(sequence.boxes)).tolist(), len(sequence.boxes)
    starts = {*present[::_ANCHOR_SPACING], present[-1]}
    return [(1 if 2 * row < length else -1) if row in starts else 0 for row in range(length)]
