"""Putting off a request to stop until the work is in a state that can be kept."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class HeldSignals:
    """Within `with`, a signal is only noted, and it takes effect at the end. A second Ctrl-C does not wait."""

    def __init__(self) -> None:
        self.pending: int | None = None
        self._interrupts = False

    def __enter__(self) -> "HeldSignals":
        numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
        heeded = [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]
        self._handlers = {number: signal.signal(number, self._note) for number in heeded}
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.pending and kind is None:
            signal.raise_signal(self.pending)

    @contextmanager
    def abandoning(self) -> Iterator[None]:
        """For long work that may be dropped: a signal ends the block at once, and stays pending."""
        try:
            self._interrupts = True
            yield
        except KeyboardInterrupt:
            self.pending = self.pending or signal.SIGINT
        finally:
            self._interrupts = False

    def _note(self, number: int, _: object) -> None:
        is_repeated, self.pending = self.pending == number == signal.SIGINT, number
        if self._interrupts or is_repeated:
            self._interrupts = False
            raise KeyboardInterrupt
