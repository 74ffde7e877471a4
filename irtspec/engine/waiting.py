"""Waiting for futures, so that Ctrl-C always ends the wait.

Python raises `KeyboardInterrupt` at any line. Inside an executor that can leave a lock held, and
the executor then never shuts down. A signal that comes just as an untimed wait begins is also not
seen until that wait ends.
"""

import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Self, TypeVar

_Result = TypeVar("_Result")
_SECONDS_BETWEEN_LOOKS = 0.1


class Waiting:
    """In this context, an interrupt is raised only by `completed` or on leaving, unless it is
    repeated. Submit inside it."""

    def __enter__(self) -> Self:
        self._interrupted = False
        self._held = [
            number
            for number in (signal.SIGINT, signal.SIGTERM)
            if signal.getsignal(number) is signal.default_int_handler
            and threading.current_thread() is threading.main_thread()
        ]
        for number in self._held:
            signal.signal(number, self._note_interrupt)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        for number in self._held:
            signal.signal(number, signal.default_int_handler)
        if kind is not KeyboardInterrupt:
            self._raise_if_interrupted()

    def completed(self, futures: Iterable[Future[_Result]]) -> Iterator[Future[_Result]]:
        """Each future as it ends."""
        ended: SimpleQueue[Future[_Result]] = SimpleQueue()
        n_futures = 0
        for future in futures:
            self._raise_if_interrupted()
            future.add_done_callback(ended.put)
            n_futures += 1
        for _ in range(n_futures):
            yield self._next(ended)

    def _next(self, ended: SimpleQueue[Future[_Result]]) -> Future[_Result]:
        future = None
        while future is None:
            with suppress(Empty):
                future = ended.get(timeout=_SECONDS_BETWEEN_LOOKS)
            self._raise_if_interrupted()
        return future

    def _note_interrupt(self, *details: object) -> None:
        self._raise_if_interrupted()
        self._interrupted = True

    def _raise_if_interrupted(self) -> None:
        if self._interrupted:
            raise KeyboardInterrupt
