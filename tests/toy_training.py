"""Training runs of a tracker that costs nothing."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np

import sotkit
from sotkit.training.checkpoint import Checkpoint
from sotkit_harness.media.traffic import write_sequence

TESTS = Path(__file__).parent
EAGER = ["--set", "compiled=false", "--batch", 1]


def write_clip(folder, seed, speed=1.0):
    """Twelve frames of noise, with a box that moves right."""
    frames = np.random.default_rng(seed).integers(0, 256, (12, 48, 64, 3), np.uint8)
    write_sequence(folder, ((frame, np.array([8 + speed * n, 8, 16, 16])) for n, frame in enumerate(frames)))


def write_definition(recipe):
    lines = "format: 1", "class: toy_recipes:Drifter", f"recipe: toy_recipes:{recipe}", "settings: {weights: none}"
    Path("toy.yaml").write_text("\n".join(lines))


def documented(page, language):
    """The one block of code in this language on a page of the docs."""
    text = (TESTS.parent / "docs" / page).read_text(encoding="utf-8")
    (code,) = re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return code


def documented_commands(page):
    return [shlex.split(line)[1:] for line in documented(page, "console").splitlines()]


def speed(folder):
    return sotkit.create(folder).speed


def progress(folder):
    return Checkpoint.read(Path(folder, "checkpoint.pt")).progress


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def hidden_files(folder):
    return list(Path(folder).rglob(".*"))


def enter_toy_folder(folder, monkeypatch):
    """Gives the words of a command that trains a toy tracker from scratch, on the folder's `data`."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    write_clip(Path("data/a"), seed=0)
    write_definition("DriftRecipe")
    return ["train", "toy.yaml", "--scratch", "--device", "cpu", "--data", "data"]
