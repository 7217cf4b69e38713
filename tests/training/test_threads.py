"""Trainings that overlap leave BLAS with the threads that the caller had given it."""

from contextlib import ExitStack

from threadpoolctl import threadpool_info, threadpool_limits

from embedder.training.threads import single_threaded_blas


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_the_last_to_leave_lifts_the_limit():
    with threadpool_limits(2, "blas"), ExitStack() as second:
        with single_threaded_blas():
            second.enter_context(single_threaded_blas())
        assert blas_threads() == {1}
        second.close()
        assert blas_threads() == {2}
