import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from firedamp._blas import single_threaded_blas
from firedamp._threads import thread_count


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("callers_limit", [contextlib.nullcontext, lambda: threadpool_limits(3)], ids=["none", "3"])
def test_one_thread_limits_blas_and_another_restores_it(callers_limit):
    first_is_in, second_is_in = threading.Event(), threading.Event()

    def first():
        with single_threaded_blas():
            first_is_in.set()
            second_is_in.wait()

    def second(first_call):
        first_is_in.wait()
        with single_threaded_blas():
            second_is_in.set()
            first_call.result()
            return blas_threads()

    at_start = blas_threads()
    with callers_limit(), ThreadPoolExecutor(2) as pool:
        before = blas_threads()
        assert pool.submit(second, pool.submit(first)).result() == {1}
        assert blas_threads() == before
    assert blas_threads() == at_start


@pytest.mark.filterwarnings("ignore:.*fork")  # joblib 1.4 forks to start a worker, and JAX warns of that
@pytest.mark.parametrize(
    ("config", "share"), [({"backend": "loky", "inner_max_num_threads": 5}, 5), ({"backend": "threading"}, 1)]
)
def test_a_joblib_worker_takes_only_its_share_of_the_cores(config, share, monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    with joblib.parallel_config(**config):
        assert joblib.Parallel(2)(joblib.delayed(thread_count)(n_jobs) for n_jobs in (None, 7)) == [share, 7]
        assert thread_count() == joblib.cpu_count()
