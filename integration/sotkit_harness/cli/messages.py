"""Showing what sotkit logs while a command runs, and the tracebacks of the user's own code."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tqdm import tqdm

from sotkit import InputError
from sotkit.core.tracebacks import in_one_line, users_traceback
from sotkit_harness.adapters.patching import patched


class _Terminal(logging.Handler):
    """News goes to standard output, and warnings and tracebacks to standard error. None tears a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        text, stream = record.getMessage(), sys.stderr if record.levelno >= logging.WARNING else sys.stdout
        if record.levelno == logging.WARNING:
            text = f"sotkit: warning: {text}"
        tqdm.write(text, file=stream)
        stream.flush()


@contextmanager
def showing_messages() -> Iterator[None]:
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("sotkit", "sotkit_harness")):
            stack.enter_context(patched(logger, handlers=[*logger.handlers, _Terminal()], propagate=False))
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.INFO)
        try:
            yield
        except Exception as error:
            if not (traceback := users_traceback(error)):
                raise
            tqdm.write(traceback, file=sys.stderr)
            if isinstance(error, InputError):
                raise
            refusal = InputError(in_one_line(error))
            for note in getattr(error, "__notes__", ()):
                refusal.add_note(note)
            raise refusal from error
