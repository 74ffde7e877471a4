"""Keeping NumPy's linear algebra on one thread.

Our matrices are too small to gain from more, and the others spin, which takes cores from chains and
doubles the time on a busy machine. Sums split over threads also round differently, and a sampler
magnifies that.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import threadpool_limits

_lock, _limits = Lock(), ExitStack()
_n_inside = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last caller to leave restores the user's own."""
    global _n_inside
    with _lock:
        _limits.enter_context(threadpool_limits(1))
        _n_inside += 1
    try:
        yield
    finally:
        with _lock:
            _n_inside -= 1
            if not _n_inside:
                _limits.close()
