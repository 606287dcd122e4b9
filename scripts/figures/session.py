"""Running the project's commands in a work folder, and noting what was run."""

import os
import platform
import re
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from sotkit import InputError

from .results import ROOT, Figures, Measurement, Row

_ABILITIES = {"_bf16": "bfloat16", "avx512f": "AVX-512", "avx2": "only AVX2"}  # by the CPU's flag; the best counts


class Session:
    """The inputs are linked into the work folder, so the commands name no path of this machine."""

    def __init__(self, work: Path, inputs: Mapping[str, Path | None]) -> None:
        self.work = work
        self.commands: list[str] = []
        work.mkdir(parents=True, exist_ok=True)
        self.given = {name: folder for name, folder in inputs.items() if folder}
        for name, folder in self.given.items():
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder")
            if (work / name).is_symlink():
                (work / name).unlink()
            (work / name).symlink_to(folder.resolve(), target_is_directory=True)

    def groups(self, names: Sequence[str]) -> list[str]:
        """The folders of those groups that the dev set has."""
        return [f"dev/{name}" for name in names if (self.work / "dev" / name).is_dir()]

    def sotkit(self, *words: str, environment: Mapping[str, str] = {}) -> list[list[Row]]:
        """Run a command, and return the tables that it printed."""
        self.note(shlex.join([*map("=".join, environment.items()), "sotkit", *words]))
        command, variables = [sys.executable, "-m", "sotkit_harness", *words], {**os.environ, **environment}
        done = subprocess.run(command, cwd=self.work, env=variables, stdout=subprocess.PIPE, text=True)
        print(done.stdout, flush=True)
        if done.returncode:
            raise InputError(f"`sotkit {words[0]}` failed, so its figures are not stored")
        return parse_tables(done.stdout)

    def note(self, command: str) -> None:
        print(f"$ {command}", flush=True)
        self.commands.append(command)

    def conclude(self, figures: Figures) -> Measurement:
        """The figures, with the commands since the last call."""
        commands, self.commands = self.commands, []
        project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        return Measurement(commands=commands, version=project["version"], hardware=_hardware(), figures=figures)


def parse_tables(text: str) -> list[list[Row]]:
    tables = []
    for is_table, lines in groupby(text.splitlines(), lambda line: line.startswith("|")):
        if is_table:
            header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
            tables.append([dict(zip(header, row, strict=True)) for row in rows])
    return tables


def _hardware() -> str:
    import torch

    facts = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    model = match[1] if (match := re.search(r"model name\s*: (.+)", facts)) else platform.processor()
    abilities = [name for flag, name in _ABILITIES.items() if flag in facts]
    device = f"{model} (with {abilities[0]})" if abilities else model
    if torch.cuda.is_available():
        device += f" and {torch.cuda.get_device_name()}"
    packages = {"PyTorch": "torch", "OpenVINO": "openvino", "OpenCV": "opencv-python"}
    return ", ".join([device, *(f"{name} {'.'.join(version(key).split('.')[:2])}" for name, key in packages.items())])
