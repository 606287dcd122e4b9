"""Set up a virtual environment in .venv, then run the demo or the checks: python run.py demo | test | test quick"""

import argparse
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
TESTED_TORCH = "torch==2.13.0"
QUICK_TESTS = ("tests/unit", "tests/contract", "-m", "not sam2")


def run(*words: str) -> None:
    """Run a module of the environment."""
    execute(PYTHON, "-m", *words)


def execute(*words: str | Path) -> None:
    if status := subprocess.run(words, cwd=ROOT).returncode:
        sys.exit(status)


def install(target: str) -> None:
    """Install the project, unless that was done since its requirements last changed."""
    stamp, wanted = ENVIRONMENT / f"installed{target}", TESTED_TORCH + (ROOT / "pyproject.toml").read_text()
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing sotkit into {ENVIRONMENT}", flush=True)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=sys.platform != "win32")
        run("pip", "install", "--quiet", "--disable-pip-version-check", TESTED_TORCH, "--editable", target)
        stamp.write_text(wanted)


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
    else:
        install(".[dev]")
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
        execute(PYTHON.with_stem("lint-imports"), "--no-cache")
        run("pytest", *rest)


if __name__ == "__main__":
    main()
