"""Threads change the time that a fit takes, and nothing else."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracles import assert_certified, assert_same_fit
from problems import regression
from threadpoolctl import threadpool_info, threadpool_limits

import fastreg as fr
from fastreg import _blas, _cgroups, _threads
from fastreg._threads import Team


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


def blas_threads():
    return {lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"}


@pytest.fixture
def usual():
    if blas_threads() == {1}:
        pytest.skip("BLAS has one thread, so no limit would show")
    return blas_threads()


@pytest.fixture
def elsewhere():
    """Calls a function in one other thread, which stays alive."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result(60)


def blas_threads_in_a_fit(**options):
    seen = set()

    def metric(y, predictions, *_):
        seen.update(blas_threads())
        return np.mean((y - predictions) ** 2)

    fr.lasso_path(*regression(), lambdas=[1, 0.1], cv=2, metric=metric, on_warning=id, **options)
    return seen


def in_each_thread(team, function):
    together = threading.Barrier(team.size)
    return team.map(lambda _: (together.wait(60), function())[1], range(team.size))


@pytest.mark.usefixtures("usual")
class TestBlasLimits:
    @pytest.mark.parametrize("is_owned", [False, True], ids=["free", "owned by the user"])
    def test_they_hold_in_fits_from_any_thread(self, usual, elsewhere, is_owned):
        with threadpool_limits(max(usual)) if is_owned else nullcontext():
            assert blas_threads_in_a_fit(n_threads=1) == {1}
            assert elsewhere(lambda: blas_threads_in_a_fit(n_threads=1)) == {1}
            assert blas_threads() == usual
        assert elsewhere(blas_threads) == usual

    def test_they_last_until_the_last_fit_ends(self, usual, elsewhere):
        later = Team(1)
        with Team(1):
            elsewhere(later.__enter__)
        during = elsewhere(blas_threads)
        elsewhere(later.__exit__)
        assert (during, elsewhere(blas_threads), blas_threads()) == ({1}, usual, usual)

    def test_they_hold_in_the_workers(self):
        with Team(3) as team:
            assert in_each_thread(team, blas_threads) == [{1}] * 3

    def test_the_users_own_work_after_a_fit_in_another_thread(self, usual, elsewhere):
        elsewhere(fr.lasso_path, *regression())
        with threadpool_limits(1):
            assert blas_threads() == {1}
        assert blas_threads() == usual

    @pytest.mark.parametrize("limit", [1, 2])
    def test_blas_is_lent_no_more_threads_than_the_user_allows(self, limit):
        with threadpool_limits(limit):
            with Team(4) as team:
                with team.blas(1e30):
                    assert blas_threads() == {limit}
                assert blas_threads() == {1}
            assert blas_threads() == {limit}

    def test_a_limit_that_the_user_lifts_during_a_fit_stays_lifted(self, usual, elsewhere):
        team = Team(1)
        with threadpool_limits(1):
            elsewhere(team.__enter__)
        elsewhere(team.__exit__)
        assert blas_threads() == usual

    @pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
    @pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
    def test_a_child_forked_during_a_fit_is_free_of_them(self, usual):
        with Team(1), multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(blas_threads).get(60) == usual


def test_a_blas_with_a_count_for_each_thread_is_limited_in_each(monkeypatch, elsewhere):
    counts = threading.local()
    mkl = SimpleNamespace(
        internal_api="mkl",
        get_num_threads=lambda: getattr(counts, "value", 8),
        set_num_threads=lambda count: setattr(counts, "value", count),
    )
    monkeypatch.setattr(_blas, "_counts", [_blas._count_of(mkl)].copy)
    later = Team(1)
    with Team(3) as team:
        assert in_each_thread(team, mkl.get_num_threads) == [1] * 3
        elsewhere(later.__enter__)
    assert (mkl.get_num_threads(), elsewhere(mkl.get_num_threads)) == (8, 1)
    elsewhere(later.__exit__)
    assert elsewhere(mkl.get_num_threads) == 8


def test_a_workers_error_reaches_the_caller():
    caller = threading.current_thread()
    with pytest.raises(ZeroDivisionError), Team(2) as team:
        in_each_thread(team, lambda: 1 / (threading.current_thread() is caller))


def test_a_fit_does_without_threads_that_cannot_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    X, y = regression(60, 800)
    assert_certified(X, y, fr.lasso_path(X, y, n_threads=3))


@pytest.fixture
def eight_cores(monkeypatch, tmp_path):
    """A machine whose control groups are in `tmp_path`."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(_cgroups, "MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(_cgroups, "CGROUPS", tmp_path)
    monkeypatch.setattr(_threads, "cpu_quotas", _cgroups.cpu_quotas.__wrapped__)


@pytest.mark.usefixtures("eight_cores")
class TestTheDefaultLimit:
    @pytest.mark.parametrize(
        ("value", "limit"),
        [("1", 1), (" 3 ", 3), ("4,2", 4), ("64", 8), ("", 8), ("0", 8), ("-1", 8), ("all", 8)],
    )
    def test_omp_num_threads(self, monkeypatch, value, limit):
        monkeypatch.setenv("OMP_NUM_THREADS", value)
        assert _threads.usable_cores() == limit

    @pytest.mark.parametrize(
        ("groups", "quotas", "limit"),
        [
            ("0::/", {"cpu.max": "200000 100000"}, 2),
            ("0::/", {"cpu.max": "250000 100000"}, 3),
            ("0::/", {"cpu.max": "5000 100000"}, 1),
            ("0::/", {"cpu.max": "1600000 100000"}, 8),
            ("0::/", {"cpu.max": "max 100000"}, 8),
            ("0::/a/b", {"a/cpu.max": "3000 1000", "a/b/cpu.max": "5000 1000"}, 3),
            ("0::/a", {"other/cpu.max": "1000 1000"}, 8),
            ("2:cpu,cpuacct:/docker/a", {"cpu/cpu.cfs_quota_us": "2000"}, 2),
            ("2:cpuset:/\n1:cpu:/a\n0::/", {"cpu/a/cpu.cfs_quota_us": "4000"}, 4),
            ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1"}, 8),
        ],
    )
    def test_cpu_quotas(self, tmp_path, groups, quotas, limit):
        for name, text in {"self": groups, **quotas}.items():
            file = tmp_path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text + "\n")
            file.with_name("cpu.cfs_period_us").write_text("1000\n")
        assert _threads.usable_cores() == limit

    @pytest.mark.parametrize(
        "call",
        [
            lambda X, y, **options: fr.lasso(X, y, 0.1, **options),
            fr.lasso_path,
            fr.ridge_path,
            fr.gd_path,
            fr.bayes.posterior,
            lambda X, y, **options: fr.complexity.curve(
                X[:, 0], y, fr.complexity.Polynomial(3), **options
            ),
        ],
        ids=["lasso", "lasso_path", "ridge_path", "gd_path", "posterior", "curve"],
    )
    def test_each_call_keeps_to_it_unless_given_n_threads(self, monkeypatch, call):
        sizes, enter = [], Team.__enter__
        monkeypatch.setattr(Team, "__enter__", lambda team: sizes.append(team.size) or enter(team))
        monkeypatch.setenv("OMP_NUM_THREADS", "2")
        call(*regression())
        call(*regression(), n_threads=3)
        assert sizes == [2, 3]
