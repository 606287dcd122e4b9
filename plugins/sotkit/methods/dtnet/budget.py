"""A bound on the share of the frames that one expert takes."""

_MOST_SAVED = 4  # frames


class Budget:
    """Each frame earns `share` of a frame, so the bound holds from the first frame up to any other."""

    def __init__(self, share: float) -> None:
        self._share = self._saved = share

    @property
    def allows(self) -> bool:
        return self._saved >= 1 - 1e-9

    def settle(self, was_used: bool) -> None:
        self._saved = min(self._saved - was_used + self._share, _MOST_SAVED)
