"""Telling the errors of a user's own code from sotkit's."""

import traceback
from itertools import dropwhile
from types import FrameType

from sotkit.core import code
from sotkit.core.errors import InputError

_users_packages: set[str] = set()


def count_as_users(module: str) -> None:
    """For a module that a reference or a definition has led to."""
    if (package := module.partition(".")[0]) not in code.OWN_PACKAGES:
        _users_packages.add(package)


def in_one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")


def users_traceback(error: BaseException) -> str:
    """From the first call of the user's code on. It is empty if none took part, or if the error is a refusal."""
    while isinstance(error, InputError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, InputError):
        return ""
    calls = list(dropwhile(lambda call: not _is_users(call[0]), traceback.walk_tb(error.__traceback__)))
    if not (calls or isinstance(error, SyntaxError)):
        return ""
    account = traceback.TracebackException.from_exception(error)
    del account.stack[: len(account.stack) - len(calls)]
    return "".join(account.format()).rstrip()


def _is_users(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in _users_packages or package.startswith(code.FILE_MODULE)
