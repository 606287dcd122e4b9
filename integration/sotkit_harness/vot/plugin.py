"""The `vot_experiment` entry point. The toolkit imports it before it builds a stack's first experiment."""

from pathlib import Path
from typing import Any

from vot import toolkit_version
from vot.experiment import experiment_registry, multirun, multistart

from sotkit_harness.vot import BLOCK_BEGIN, REGISTRY


def _is_ours(workspace: Path) -> bool:
    registry = workspace / REGISTRY
    return registry.is_file() and BLOCK_BEGIN.strip().encode() in registry.read_bytes()


def _undecided(stock: type) -> type:
    """An experiment learns its workspace only after it is built. It then becomes the stock or the repaired kind."""

    class Undecided(stock):  # type: ignore[misc]
        def __setattr__(self, name: str, value: Any) -> None:
            super().__setattr__(name, value)
            if name == "_storage" and value is not None:
                if _is_ours(Path(value.base)):
                    from sotkit_harness.vot import experiments, reports

                    experiments.repair(self, stock)
                    reports.install()
                else:
                    self.__class__ = stock

    return Undecided


if toolkit_version() == "0.9.0":  # the repairs know this release's internals
    # What is registered here goes before the toolkit's own entry points, so that official stacks run unchanged.
    experiment_registry.register("unsupervised")(_undecided(multirun.UnsupervisedExperiment))
    experiment_registry.register("supervised")(_undecided(multirun.SupervisedExperiment))
    experiment_registry.register("multistart")(_undecided(multistart.MultiStartExperiment))
