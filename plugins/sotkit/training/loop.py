"""The one training loop."""

import time
from contextlib import closing

from tqdm import tqdm

from sotkit.training import processes
from sotkit.training.batches import end_workers
from sotkit.training.checkpoint import Progress
from sotkit.training.learner import Learner
from sotkit.training.output import Output
from sotkit.training.signals import HeldSignals

CHECKPOINT_SECONDS = 60.0
_SMOOTHING_STEPS = 200


def run(learner: Learner, progress: Progress, output: Output | None) -> None:
    """Train on from `progress`. Only the first process has an `output`.

    After a signal, all processes end the step that they are in, and a checkpoint is written.
    """
    steps, first, recent = learner.job.steps, progress.step, dict[str, float]()
    bar = tqdm(total=steps, initial=first, desc="training", mininterval=2, delay=2, disable=output is None)
    with HeldSignals() as signals, closing(bar):
        saved = time.monotonic()
        try:
            while True:
                if output and output.is_validation_due() and not signals.pending:
                    output.validate(signals)
                if processes.in_any(bool(signals.pending), learner.job.device) or progress.step == steps:
                    break
                if output and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                    output.save()
                    saved = time.monotonic()

                started = time.monotonic()
                losses = learner.step(progress.step)
                progress.step, progress.seconds = progress.step + 1, progress.seconds + time.monotonic() - started
                if output:
                    output.log(losses)
                for name, loss in losses.items():
                    mean = recent.get(name, loss)
                    recent[name] = mean + (loss - mean) / min(progress.step - first, _SMOOTHING_STEPS)
                bar.set_postfix(recent, refresh=False)
                bar.update()
            if output:
                output.save()
            processes.wait_for_all()  # when one process exits, torchrun ends the others
        finally:
            end_workers()
    if progress.step < steps:  # the signal came to another process
        raise KeyboardInterrupt
