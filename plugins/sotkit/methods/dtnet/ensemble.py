"""What the trackers that are made of other trackers have in common."""

from typing import Any, Self

from sotkit.core.tracker import Tracker


class Ensemble(Tracker):
    experts: list[Tracker]  # a subclass sets them before `Tracker.__init__`

    def fingerprint(self) -> dict[str, Any]:
        return super().fingerprint() | {"experts": [[type(e).__name__, e.fingerprint()] for e in self.experts]}

    def sibling(self) -> Self:
        twin = super().sibling()
        twin.experts = [expert.sibling() for expert in self.experts]
        return twin
