"""Keeping networks apart from a target's state, so that trackers can be copied and pickled."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from sotkit.features.close_look import SharedRefiner


class SharedAttributes:
    """The refiner, and what `load_networks` has set. Copies of a tracker share it; a pickle has only a fingerprint."""

    fingerprint: Callable[[], dict[str, Any]]  # of the tracker that has loaded them

    def __init__(self, pickled_fingerprint: dict[str, Any] | None = None) -> None:
        self.values: dict[str, Any] = {}
        self.refiner: SharedRefiner | None = None
        self.pickled_fingerprint = pickled_fingerprint

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fingerprint() if self.values or self.refiner else None,)
