"""NoisyOTNet's claim that noise in the parameters explores better than noise on the actions, as learning curves."""

import numpy as np

from sotkit.training.checkpoint import FILE, Checkpoint

from .batch import Batch
from .results import Figures
from .session import Session

STEPS = range(0, 1201, 240)  # at which it is scored; the warm start ends at the second
_SEEDS = 3
_NOISES = {"In the parameters": "true", "On the actions": "false"}
_DATA = ("train/DUTS-TR", "train/DAVIS-2016", "train/JHMDB")


def exploration(session: Session, batch: Batch) -> Figures:
    """DDPG learns alone after a short warm start. The runs stay in the work folder, and resume."""
    rows = []
    for noise, flag in _NOISES.items():
        curves = np.array([_curve(session, flag, seed) for seed in range(_SEEDS)])
        cells = [f"{aucs.mean():.3f} ({aucs.min():.3f} to {aucs.max():.3f})" for aucs in curves.T]
        rows.append({"noise": noise, **dict(zip(map(str, STEPS), cells, strict=True))})
    return {"noisyotnet": rows}


def _curve(session: Session, flag: str, seed: int) -> list[float]:
    out = f"exploration/{flag}-{seed}"
    settings = [f"parameter_noise={flag}", f"warm_start={STEPS[1] / STEPS[-1]}", "imitation=0"]
    words = ["--scratch", *(word for setting in settings for word in ("--set", setting)), "--seed", str(seed)]
    words += ["--data", *_DATA, "--steps", str(STEPS[-1]), "--val", "dev/objects", "dev/vot"]
    session.sotkit("train", "noisyotnet", *words, "--val-every", str(STEPS.step), "--out", out)
    scores = Checkpoint.read(session.work / out / FILE).progress.scores
    return [scores[step] for step in STEPS]
