"""Showing what sotkit logs while a command runs."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tqdm import tqdm

from sotkit_harness.adapters.patching import patched


class _Terminal(logging.Handler):
    """News goes to standard output and warnings to standard error. Neither tears a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        text, stream = record.getMessage(), sys.stdout
        if record.levelno >= logging.WARNING:
            text, stream = f"sotkit: {record.levelname.lower()}: {text}", sys.stderr
        tqdm.write(text, file=stream)
        stream.flush()


@contextmanager
def showing_messages() -> Iterator[None]:
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("sotkit", "sotkit_harness")):
            stack.enter_context(patched(logger, handlers=[*logger.handlers, _Terminal()], propagate=False))
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.INFO)
        yield
