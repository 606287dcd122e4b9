"""The `vot_experiment` entry point. The toolkit imports it before it builds a stack's first experiment."""

from vot import toolkit_version
from vot.experiment import experiment_registry, transformer_registry

if toolkit_version() == "0.9.0":  # the repairs know this release's internals
    from sotkit_harness.vot import experiments

    # What is registered here goes before the toolkit's own entry points, so that official stacks run unchanged.
    experiment_registry.register("unsupervised")(experiments.Unsupervised)
    experiment_registry.register("supervised")(experiments.Supervised)
    experiment_registry.register("multistart")(experiments.MultiStart)
    transformer_registry.register("redetection")(experiments.Redetection)
