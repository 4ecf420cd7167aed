"""Each example runs, saves the picture that the docs show, and bears out what it claims."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot as plt

ROOT = Path(__file__).parents[1]


def diabetes(model, **_):
    used = set(model.feature_names[model.coef != 0])
    assert {"age", "sex", "bmi", "s5"} <= used < set(model.feature_names)


def polynomials(by_degree, noise, **_):
    assert 3 <= by_degree.best_size <= 7
    assert noise.train[19:].max() < 1e-20


def early_stopping(descent, ridge, X_val, y_val, **_):
    stopped, penalized = (path.errors(X_val, y_val).test for path in (descent, ridge))
    assert stopped.min() == pytest.approx(penalized.min(), rel=0.05)
    assert stopped.min() < 0.8 * stopped[-1]


def double_descent(least_norm, ridge, **_):
    assert abs(least_norm.sizes[least_norm.test.argmax()] - 200) <= 5
    assert least_norm.best_size > 200
    assert ridge.test[ridge.sizes > 100].max() < ridge.test[0] < least_norm.test.max() / 10


def bias_variance(parts, **_):
    assert (np.diff(parts.bias2) < 0).all()
    assert (np.diff(parts.variance) > 0).all()
    assert parts.risk.min() < parts.risk[-1]


def priors(ridge, posterior, lasso, **_):
    np.testing.assert_allclose(ridge.coef, posterior.mean)
    assert (lasso.coef == 0).any()


@pytest.mark.parametrize("name", sorted(file.stem for file in ROOT.glob("examples/*.py")))
def test_example(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    variables = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    plt.close("all")
    globals()[name](**variables)
    assert (tmp_path / f"{name}.png").stat().st_size
    assert (ROOT / "docs" / "images" / f"{name}.png").exists()
    assert f"images/{name}.png" in (ROOT / "docs" / "complexity.md").read_text()
