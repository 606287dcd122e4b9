"""Reading and writing the user's files."""

import errno
import hashlib
import logging
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from sotkit.core.errors import InputError

_log = logging.getLogger(__name__)

MAX_TEXT_BYTES = 64 * 2**20

_LOCK = ".sotkit-lock"  # a folder's lock has this name, and a scratch file's lock has this ending
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_own_folders: ContextVar[frozenset[Path]] = ContextVar("own_folders", default=frozenset())


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Make `folder`, and wait until no other command works in it. Calls may be nested.

    The lock is a hidden file that goes at the end, as does a new folder that has stayed empty.
    """
    if (place := folder.resolve()) in _own_folders.get():
        yield
        return
    if place.exists() and not place.is_dir():
        raise InputError(f"{folder} is a file; give a folder")
    new_folders = [path for path in (place, *place.parents) if not path.exists()]
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, new_folders)
        try:
            stack.enter_context(_locked(place / _LOCK, wait=False))
        except Timeout:
            _log.warning("waiting for another command that writes to %s", folder)
            while True:
                with suppress(FileNotFoundError):  # the other command has removed its unused folder
                    stack.enter_context(_locked(place / _LOCK, wait=True))
                    break
        stack.callback(_own_folders.reset, _own_folders.set(_own_folders.get() | {place}))
        _remove_abandoned(place)
        yield


@contextmanager
def _locked(path: Path, wait: bool) -> Iterator[None]:
    """The system frees the lock of a process that is killed."""
    with FileLock(path, blocking=wait):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release
                path.unlink()


def _remove_if_empty(folders: Iterable[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` on success. After a failure or a power cut, `path` is as it was."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if path.exists() and not path.is_file():  # a pipe or device is written to, never replaced
        yield path
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_once(path.parent)
    scratch = path.with_name(f".{path.stem[:40]}.{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        with _locked(scratch.with_name(scratch.name + _LOCK), wait=True):
            try:
                yield scratch
                _install(scratch, path)
            finally:
                scratch.unlink(missing_ok=True)
    except OSError as error:
        if str(error.filename).startswith(str(scratch)) or (error.errno in _NO_ROOM and not error.filename):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def _install(scratch: Path, path: Path) -> None:
    with scratch.open("r+b") as file:
        os.fsync(file.fileno())
    with suppress(OSError):  # there is no old file, or the disk keeps no permissions
        shutil.copymode(path, scratch)
    os.replace(scratch, path)
    with suppress(OSError):  # not every system can flush a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _remove_abandoned(folder: Path) -> None:
    """A scratch file whose lock is free was left by a process that was killed."""
    for lock in folder.glob(f".*{_LOCK}"):
        with suppress(OSError), _locked(lock, wait=False):
            lock.with_suffix("").unlink(missing_ok=True)


_remove_abandoned_once = cache(_remove_abandoned)  # a folder may get thousands of files


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes // 2**20} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def sha256(path: Path) -> str:
    """A large file is read once while it stays the same: weights are checked whenever a tracker is created."""
    status = path.stat()
    if status.st_size < 2**18:
        return _sha256.__wrapped__(path, ())
    return _sha256(path.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _sha256(path: Path, state: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(files: Iterable[Path] | Mapping[str, Path], salt: bytes = b"") -> str:
    """A digest that changes when a file is added, removed, renamed or written to. No file is opened.

    A file counts under its key, or else under its name without the folder, so a data set may be moved.
    """
    digest = hashlib.sha256(salt)
    for name, file in files.items() if isinstance(files, Mapping) else ((file.name, file) for file in files):
        with suppress(OSError):  # whoever reads it will report that
            digest.update(repr((name, (status := file.stat()).st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()
