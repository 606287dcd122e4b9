"""Writing into a folder that may also hold the user's own files, such as a paper's."""

import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, ValidationError

from sotkit import InputError
from sotkit.core.files import exclusive, read_text, replacing, sha256, write_text
from sotkit.data.left_out import a_few
from sotkit_harness.reports.latex import tabular
from sotkit_harness.reports.tables import Table

_log = logging.getLogger(__name__)

_RECORD = ".sotkit-written.json"


class _Record(BaseModel):
    format: Literal[1] = 1
    files: dict[str, list[str]] = {}  # the SHA-256 of each version that sotkit wrote


class Draft:
    """Files that wait in a scratch folder until all are complete."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.names: list[str] = []

    def path(self, name: str) -> Path:
        """Where to write the file that will have this name, which may begin with a folder."""
        self.names.append(name)
        (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def add_text(self, name: str, text: str) -> None:
        self.path(name).write_text(text, encoding="utf-8")

    def add_table(self, stem: str, table: Table, for_csv: Table | None = None) -> None:
        self.add_text(f"{stem}.tex", tabular(table))
        self.add_text(f"{stem}.csv", (for_csv or table).csv())


@contextmanager
def publishing(out: Path, expected: Iterable[str] = ()) -> Iterator[Draft]:
    """The draft's files go to `out` at the end. They replace only files that sotkit wrote and nobody has edited.

    That is checked at once for the `expected` names.
    """
    with exclusive(out), TemporaryDirectory() as scratch:
        record = _read_record(out / _RECORD)
        _check(out, expected, record.files)
        yield (draft := Draft(Path(scratch)))
        for name in draft.names:
            record.files[name] = sorted({*record.files.get(name, ()), sha256(Path(scratch, name))})
        _check(out, draft.names, record.files)
        write_text(out / _RECORD, record.model_dump_json(indent=1) + "\n")
        for name in draft.names:
            with replacing(out / name) as place:
                shutil.copyfile(Path(scratch, name), place)
        folders = {Path(name).parent for name in draft.names} - {Path()}
        left = [name for name in record.files if name not in draft.names and Path(name).parent in folders]
        if left := [name for name in left if (out / name).exists()]:
            _log.warning("in %s, these are left from an earlier report: %s", out, a_few(left, ", "))


def _read_record(path: Path) -> _Record:
    try:
        return _Record.model_validate_json(read_text(path)) if path.exists() else _Record()
    except ValidationError:
        raise InputError(f"{path} is damaged, or from a later release; remove it, or give another --out") from None


def _check(out: Path, names: Iterable[str], written: Mapping[str, list[str]]) -> None:
    for name in names:
        if (path := out / name).exists() and not (path.is_file() and sha256(path) in written.get(name, ())):
            raise InputError(f"{path} was edited, or does not come from sotkit; move it, or give another --out")
