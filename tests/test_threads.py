"""Threads change the time that a fit takes, and nothing else."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracles import assert_certified, assert_same_fit
from problems import regression
from threadpoolctl import threadpool_info

import fastreg as fr
from fastreg import _threads


@pytest.fixture(autouse=True)
def share_even_small_jobs(monkeypatch):
    monkeypatch.setattr(_threads, "WORK_PER_THREAD", 1)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("n_threads", [2, 5])
def test_any_thread_count_gives_the_same_path(any_shape, order, n_threads):
    X, y = any_shape
    X = np.asarray(X, order=order)
    path = fr.lasso_path(X, y, n_threads=n_threads, tol=1e-9)
    assert_certified(X, y, path, tol=1e-9)
    assert_same_fit(path, fr.lasso_path(X, y, n_threads=1, tol=1e-9))


def test_a_repeated_call_gives_the_same_bits(any_shape):
    first, second = (fr.lasso_path(*any_shape, n_threads=3) for _ in range(2))
    assert_array_equal(first.coefs, second.coefs)


def test_fits_can_overlap_and_leave_blas_as_they_found_it():
    problems = [regression(60, 800, seed=seed) for seed in range(4)]
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda problem: fr.lasso_path(*problem), problems))
    assert threadpool_info() == before
    for problem, path in zip(problems, paths, strict=True):
        assert_certified(*problem, path)
