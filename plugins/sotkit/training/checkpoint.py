"""The file from which a run resumes."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from sotkit.core import weights
from sotkit.core.errors import InputError
from sotkit.core.files import replacing

FILE = "checkpoint.pt"
FORMAT = 2


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    is_finished: bool = False  # the last step's result is in the folder
    scores: dict[int, float] = field(default_factory=dict)  # on the validation data, by step
    best_networks: dict[str, Tensor] = field(default_factory=dict)
    began_in_0_3: bool = False

    @property
    def best_step(self) -> int:
        """The earliest of those with the best score; without scores, the latest."""
        return max(self.scores, key=self.scores.__getitem__, default=self.step)


@dataclass(frozen=True)
class Checkpoint:
    identity: dict[str, Any]
    progress: Progress
    state: dict[str, Any]  # the learner's
    format: int = FORMAT

    def write(self, path: Path) -> None:
        content = io.BytesIO()  # PyTorch's own writer does not say that a disk is full
        torch.save(vars(self) | {"progress": vars(self.progress)}, content)
        with replacing(path) as scratch:
            scratch.write_bytes(content.getbuffer())

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        try:
            content = torch.load(path, map_location="cpu", weights_only=True)
            if (version := content["format"]) == FORMAT:
                return cls(dict(content["identity"]), Progress(**content["progress"]), content["state"])
            if version == 1:
                is_finished = path.with_name(weights.MANIFEST).exists()
                progress = Progress(content["step"], content["seconds"], is_finished, began_in_0_3=True)
                return cls(dict(content["identity"]), progress, content, version)
        except Exception as error:  # unpickling damaged bytes can raise nearly anything
            raise InputError(f"checkpoint {path} is damaged; delete it to start again") from error
        raise InputError(f"checkpoint {path} has format {version}; this release reads formats up to {FORMAT}")
