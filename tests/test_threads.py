import numpy as np  # noqa: F401  Loads the library whose threads are counted.
from threadpoolctl import threadpool_info, threadpool_limits

from irtspec.threads import one_blas_thread


def thread_counts():
    return {pool["num_threads"] for pool in threadpool_info()}


def test_the_users_threads_come_back_after_the_last_of_overlapping_fits():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert thread_counts() == {1}
        second.__exit__(None, None, None)
        assert thread_counts() == {2}
