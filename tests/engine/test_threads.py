from concurrent.futures import ThreadPoolExecutor

import joblib
from threadpoolctl import threadpool_info

from clustersift.engine.threads import serial_blas, thread_count


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_the_blas_limit_can_be_set_by_one_thread_and_lifted_by_another():
    before = blas_threads()
    first, second = serial_blas(), serial_blas()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert set(blas_threads()) == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert blas_threads() == before
        assert set(other.submit(serial_blas()(blas_threads)).result()) == {1}


def test_the_default_number_of_threads_heeds_the_environment_and_joblib(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    shares = joblib.Parallel(2)(joblib.delayed(thread_count)(None) for _ in range(2))
    assert shares == [max(thread_count(-1) // 2, 1)] * 2
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(3)) == (1, 3)
