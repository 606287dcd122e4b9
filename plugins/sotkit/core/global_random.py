"""Seeding code that draws from the global random generators."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np


class _Generator(NamedTuple):
    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]
    seed: Callable[[int], object]


def _generators() -> dict[str, _Generator]:
    found = {
        "python": _Generator(random.getstate, random.setstate, random.seed),
        "numpy": _Generator(np.random.get_state, np.random.set_state, np.random.seed),
    }
    if torch := sys.modules.get("torch"):
        found["torch"] = _Generator(torch.get_rng_state, torch.set_rng_state, torch.default_generator.manual_seed)
    return found


class GlobalRandomness:
    """One tracker's own states of those generators, so that its draws depend on its seed alone."""

    def __init__(self, seed: int) -> None:
        self._seed = seed % 2**32
        self._states: dict[str, Any] = {}

    @contextmanager
    def in_place(self) -> Iterator[None]:
        generators = _generators()
        outer = {name: generator.get_state() for name, generator in generators.items()}
        for name, generator in generators.items():
            if name in self._states:
                generator.set_state(self._states[name])
            else:
                generator.seed(self._seed)
        try:
            yield
        finally:
            for name, generator in generators.items():
                self._states[name] = generator.get_state()
                generator.set_state(outer[name])
