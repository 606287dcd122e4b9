"""A request to stop ends a command as Ctrl-C does, so that it saves its work and removes its scratch files."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_REQUESTS = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def exit_status(interruption: KeyboardInterrupt) -> int:
    return 128 + (interruption.number if isinstance(interruption, Stopped) else signal.SIGINT)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """A signal that is ignored, as under nohup, or that the caller handles, stays so."""
    stopping = False

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal stopping
        if not stopping:  # `timeout` and job schedulers send theirs twice, which must not cut the cleaning short
            stopping = True
            raise Stopped(number)

    with ExitStack() as stack:
        for number in _REQUESTS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) is signal.SIG_DFL:
                stack.callback(signal.signal, number, signal.signal(number, stop))
        yield
