"""The race gives each peer its due. Times here are made up."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model

import fastreg as fr

sys.path.append(str(Path(__file__).parents[1]))  # last, so that an installed fastreg still wins

from bench import accuracy, calibration, peers, race, worker
from bench.calibration import Calibration, Setting
from bench.workloads import WORKLOADS, Workload, correlated


@pytest.mark.parametrize("name", ["sklearn-precompute", "sklearn-lars", "sklearn-lars-gram"])
@pytest.mark.parametrize("shape", [(80, 12), (25, 60)], ids=["tall", "wide"])
def test_scikit_learns_methods_solve_the_common_problem(name, shape):
    problem = Workload(lambda family: correlated(*shape, 5, family)).load("")
    X, (y,), lambdas = problem.X, problem.y, problem.lambdas
    task = worker.Task(X.copy("F"), y, lambdas, "gaussian", 1, False, 1e-12, 1)
    intercepts, coefs = worker.CONTESTANTS[name][1](linear_model, task)()
    path = fr.lasso_path(X, y, lambdas=lambdas, standardize=False, tol=1e-12)
    assert_allclose(coefs, path.coefs, atol=1e-6)
    assert_allclose(intercepts, path.intercepts, atol=1e-6)
    assert np.array_equal(task.X, X)  # for the next repeat


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (np.empty((0, 50_000)), {"scikit-learn", "sklearn-lars"}),
        (sparse.eye_array(9), {"scikit-learn"}),
    ],
    ids=["a huge Gram matrix", "sparse"],
)
def test_a_method_stays_out_of_what_it_cannot_hold(X, expected):
    problem = SimpleNamespace(**vars(WORKLOADS["small"].load("small")) | {"X": X})
    names = {name for name, peer in peers.PEERS.items() if peer.solves(problem)}
    assert names - {"glmnet", "adelie", "celer"} == expected


@pytest.fixture
def seconds(monkeypatch):
    """What each peer takes, by name. Exact methods and tolerances from 1e-9 on are accurate."""
    seconds = {}

    class Contestant(SimpleNamespace):
        def __init__(self, name, problem):
            super().__init__(name=name, problem=problem)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def run(self, tol, threads, budget, limit):
            time = seconds[self.name] * (1 if tol <= 1e-9 else 0.5)
            return SimpleNamespace(seconds=time, error=1000 * tol) if time <= limit else None

    for module in calibration, race:
        monkeypatch.setattr(module, "Contestant", Contestant)
    for module in calibration, peers:
        monkeypatch.setattr(module, "is_installed", seconds.__contains__)
    monkeypatch.setattr(accuracy, "certified_optimum", lambda problem: None)
    monkeypatch.setattr(accuracy, "is_complete", lambda problem, run: True)
    monkeypatch.setattr(accuracy, "error", lambda problem, run, optimum: run.error / 2)
    return seconds


@pytest.fixture
def problem():
    return WORKLOADS["small"].load("small")


@pytest.fixture
def stored():
    accurate = [Setting(1.0, "glmnet", -9, 1), Setting(1.2, "adelie", -9, 2)]
    return Calibration(accurate, [Setting(0.6, "adelie", -7, 2)], {"glmnet": "", "adelie": ""})


def test_calibrating_one_peer_keeps_the_others(seconds, problem, stored, tmp_path, monkeypatch):
    seconds.update({"glmnet": 9, "adelie": 9, "sklearn-lars": 0.1})
    found = calibration.calibrate(problem, None, ["sklearn-lars"], stored)
    assert found.without("sklearn-lars") == stored
    assert list(map(str, found.winners())) == ["0.1 (sklearn-lars, exact, 1 thread)"] * 2
    monkeypatch.setattr(calibration, "STORE", tmp_path / "calibration.json")
    calibration.STORE.write_text("{}")
    calibration.store("small", found)
    assert calibration.load("small") == found


@pytest.mark.parametrize(
    ("now", "accurate", "default"),
    [
        ({"glmnet": 1.3, "adelie": 1.1}, (1.1, "adelie", -9), (0.55, "adelie", -7)),
        ({"glmnet": 1.0, "adelie": 1.2}, (1.0, "glmnet", -9), (0.5, "glmnet", -7)),
        ({"glmnet": 1.0, "adelie": 1.2, "celer": 0.2}, (0.2, "celer", -9), (0.1, "celer", -6)),
        ({"adelie": 3.0}, (3.0, "adelie", -9), (1.5, "adelie", -7)),
    ],
    ids=["a near-winner", "an unstored default", "an untried peer", "a missing winner"],
)
def test_the_race_finds_todays_winners(seconds, problem, stored, now, accurate, default):
    seconds.update(now)
    winners = race.time_peers(problem, stored).winners()
    assert [setting[:3] for setting in winners] == [accurate, default]


def test_an_accurate_peer_counts_among_the_defaults():
    loose, default = Setting(0.5, "adelie", -3, 2), Setting(0.6, "glmnet", -7, 1)
    assert Calibration([loose], [default], {}).winners() == (loose, loose)
