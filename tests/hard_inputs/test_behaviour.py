"""Ctrl-C, forks, the progress bar, and what a fit needs of its process and leaves in it."""

import io
import multiprocessing
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from oracles import assert_certified
from problems import regression
from scipy import sparse
from threadpoolctl import threadpool_info

import fastreg as fr
from fastreg import _progress, _threads


def endless_descent():
    X, y = regression(300, 200, correlation=0.999999)
    fr.lasso(X, y, 1e-9, solver="cd", tol=0, max_iter=10**12, n_threads=2)


def endless_sparse_descent():
    X, y = regression(50, 400, correlation=0.999999)
    fr.lasso(sparse.csc_array(X), y, 1e-9, solver="cd", tol=0, max_iter=10**12, n_threads=2)


def endless_folds(call, n_responses):
    X, y = regression(3000, 200)
    call(X, np.tile(y, (n_responses, 1)).T, cv=3000, n_threads=2)


def long_pass(n, p):
    """Overlapping windows make a huge X from little memory."""
    series = np.random.default_rng(0).standard_normal(n + p - 1)
    fr.lasso_path(np.lib.stride_tricks.sliding_window_view(series, p), series[:n], n_threads=2)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize(
    "fit",
    [
        endless_descent,
        endless_sparse_descent,
        lambda: long_pass(1_000_000, 1000),
        lambda: long_pass(50_000, 500_000),
        lambda: endless_folds(fr.lasso_path, 1),
        lambda: endless_folds(fr.ridge_path, 50),
    ],
    ids=["descent", "sparse descent", "tall", "wide", "lasso folds", "ridge folds"],
)
def test_ctrl_c_stops_every_thread_and_the_next_fit_works(fit):
    threads, blas, pressed = threading.enumerate(), threadpool_info(), []

    def press():
        pressed.append(time.process_time())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    timer = threading.Timer(0.25, press)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            fit()
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous)
    assert time.process_time() - pressed[0] < 5  # processor time, which a busy machine spares
    assert threading.enumerate() == threads
    assert threadpool_info() == blas
    X, y = regression()
    assert_certified(X, y, fr.lasso_path(X, y))


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent_used_threads(data, monkeypatch):
    monkeypatch.setattr(_threads, "WORK_PER_THREAD", 1)
    fr.lasso_path(*data, n_threads=3)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        path = pool.apply_async(fr.lasso_path, data, {"n_threads": 3}).get(60)
    assert_certified(*data, path)


@pytest.mark.parametrize(
    ("progress", "is_terminal", "is_slow", "is_shown"),
    [
        ("auto", True, True, True),
        ("auto", True, False, False),
        ("auto", False, True, False),
        (True, False, False, True),
        (False, True, True, False),
    ],
)
def test_the_progress_bar(data, monkeypatch, progress, is_terminal, is_slow, is_shown):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(_progress, "DELAY", 0 if is_slow else 1e6)
    assert_certified(*data, fr.lasso_path(*data, progress=progress))
    assert "fastreg" in screen.getvalue() if is_shown else not screen.getvalue()


def output_of(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    assert "Error" not in done.stderr  # other threads and exit handlers only print theirs
    return done.stdout.split()


LATE_FITS = """
import atexit, threading
import scipy  # which cannot itself be imported that late

def fit():
    import fastreg, numpy
    fastreg._threads.WORK_PER_THREAD = 1
    X = numpy.random.default_rng(0).standard_normal((60, 800))
    print(fastreg.lasso_path(X, X[:, 0], n_threads=3, progress=True).converged.all())

atexit.register(fit)
threading.Thread(target=lambda: (threading.main_thread().join(), fit())).start()
"""


def test_fits_work_after_the_main_thread_has_ended_and_at_exit():
    assert output_of(LATE_FITS) == ["True", "True"]


STATE_AROUND_FITS = """
import multiprocessing, os, pickle, random, signal, threading, warnings
import fastreg, numpy, threadpoolctl

def state():
    return (
        multiprocessing.get_start_method(allow_none=True), threading.enumerate(), dict(os.environ),
        threadpoolctl.threadpool_info(), numpy.geterr(), numpy.get_printoptions(),
        pickle.dumps(numpy.random.get_state()), random.getstate(), warnings.filters[:],
        signal.getsignal(signal.SIGINT),
    )

before = state()
fastreg._threads.WORK_PER_THREAD = 1
fastreg._progress.DELAY = 0
X = numpy.random.default_rng(0).standard_normal((60, 80))
for call, progress in (fastreg.lasso_path, True), (fastreg.ridge_path, "auto"):
    call(X, X[:, 0], cv=3, n_threads=3, progress=progress, on_warning=id)
    assert state() == before, [new for new, old in zip(state(), before) if new != old]
multiprocessing.set_start_method("spawn")
print(multiprocessing.get_start_method())
"""


def test_a_slow_fit_leaves_the_process_as_it_was():
    assert output_of(STATE_AROUND_FITS) == ["spawn"]
