"""Set up a virtual environment in .venv, then run the demo or the checks: demo | test [quick | timm | gpu]"""

import argparse
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
TESTED_TORCH = "torch==2.13.0"
QUICK_TESTS = ("tests/unit", "tests/contract", "-m", "not sam2", "--numprocesses", "auto", "--maxprocesses", "4")
# timm needs torchvision, which loads only beside the very build of PyTorch that it was made for, and breaks
# transformers beside any other. The three get a folder of their own, which only timm's tests see.
TIMM_PACKAGES = ("torch==2.14.1", "torchvision==0.29.1", "timm>=1.1")
TIMM_FOLDER = ENVIRONMENT / "timm"
TIMM_TESTS = "tests/integration/test_timm.py"
PIP_INSTALL = ("pip", "install", "--quiet", "--disable-pip-version-check")


def run(*words: str) -> None:
    """Run a module of the environment."""
    execute(PYTHON, "-m", *words)


def execute(*words: str | Path, **variables: str) -> None:
    if status := subprocess.run(words, cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(status)


def install(target: str) -> None:
    """Install the project, unless that was done since its requirements last changed."""
    stamp, wanted = ENVIRONMENT / f"installed{target}", TESTED_TORCH + (ROOT / "pyproject.toml").read_text()
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing sotkit into {ENVIRONMENT}", flush=True)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
        run(*PIP_INSTALL, TESTED_TORCH, "--editable", target)
        stamp.write_text(wanted)


def run_timm_tests(*words: str) -> None:
    stamp, wanted = TIMM_FOLDER / "installed", " ".join(TIMM_PACKAGES)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {wanted} into {TIMM_FOLDER}", flush=True)
        shutil.rmtree(TIMM_FOLDER, ignore_errors=True)
        run(*PIP_INSTALL, "--no-compile", "--no-warn-conflicts", "--target", str(TIMM_FOLDER), *TIMM_PACKAGES)
        stamp.write_text(wanted)
    execute(PYTHON, "-m", "pytest", TIMM_TESTS, *words, PYTHONPATH=str(TIMM_FOLDER))


def check_gpu(*data_set: str) -> None:
    """The tests that need CUDA, and the speed there."""
    # Without a GPU the tests would only be skipped.
    execute(PYTHON, "-c", "import sotkit; sotkit.create('fct', device='cuda')")
    run("pytest", "tests/integration/test_runtime.py", "tests/integration/test_group.py", "-k", "cuda or gpu")
    run(
        "sotkit_harness",
        "bench",
        *data_set,
        "--interfaces",
        "--device",
        "cuda",
        "--tracker",
        "dtnet",
        "dtnet-fast",
        "sam2",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["demo", "test"])
    args, rest = parser.parse_known_args()
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("sotkit needs Python 3.11 or later")
    if args.task == "demo":
        install(".")
        run("sotkit_harness", "demo", *rest)
    elif rest[:1] == ["quick"]:
        install(".[dev]")
        run("pytest", *QUICK_TESTS, *rest[1:])
    elif rest[:1] == ["gpu"]:
        install(".[dev]")
        check_gpu(*rest[1:])
    elif rest[:1] == ["timm"]:
        install(".[dev]")
        run_timm_tests(*rest[1:])
    else:
        install(".[dev]")
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
        execute(PYTHON.with_stem("lint-imports"), "--no-cache")
        if not rest:
            run_timm_tests()
        run("pytest", f"--ignore={TIMM_TESTS}", *rest)


if __name__ == "__main__":
    main()
