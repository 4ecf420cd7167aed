"""The pictures show the numbers of the result, whatever its shape and names."""

import gc
import io
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal

import fastreg as fr
from fastreg.results.factored import Factored

NAMES = ["cost in $ or $", r"$\broken{$", "a<b", "_hidden", "plain"]


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def data(n=60, p=5, outputs=()):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X[:, :3] @ rng.normal(size=(3, *outputs)) + rng.normal(size=(n, *outputs))


def rendered(ax):
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return ax


def named_lines(ax):
    """Each name in the margin, with the line of its colour."""
    by_color = {line.get_color(): line for line in ax.lines}
    return {text.get_text(): by_color[text.get_color()] for text in ax.texts}


def marks(ax):
    lines = [line for line in ax.lines if ":" in line.get_label()]
    return {line.get_label()[:3]: line.get_xdata()[0] for line in lines}


def test_lines_carry_their_names_as_typed():
    X, y = data()
    path = fr.lasso_path(pd.DataFrame(X, columns=NAMES), y, cv=3)
    given = plt.subplots()[1]
    assert rendered(path.plot(ax=given)) is given
    for j, name in enumerate(NAMES):
        assert_array_equal(named_lines(given)[name].get_ydata(), path.coefs[:, j])
    assert not any(text.get_parse_math() for text in given.texts)
    assert marks(given) == {"min": path.cv.lambda_min, "1se": path.cv.lambda_1se}
    for tick in given.get_xticklabels(minor=True):
        assert int(tick.get_text()) == np.count_nonzero(path.at(tick.get_position()[0]).coef)


@pytest.mark.parametrize("lambdas", [[0.01, 0, 1, 0.1, 0.1], [0.1], [0]])
def test_every_lambda_is_in_view_and_in_order(lambdas):
    path = fr.ridge_path(*data(), lambdas=lambdas)
    ax = rendered(path.plot())
    assert_array_equal(named_lines(ax)["x0"].get_xdata(), sorted(lambdas, reverse=True))
    assert min(ax.get_xlim()) <= min(lambdas) <= max(lambdas) <= max(ax.get_xlim())
    rendered(path.plot_shrinkage())
    rendered(path.explore().slider.ax)


def test_descent_is_drawn_against_its_steps():
    path = fr.gd_path(*data(), validation=0.3)
    ax = rendered(path.plot())
    assert_array_equal(named_lines(ax)["x0"].get_xdata(), path.steps)
    assert marks(ax)["min"] == path.steps[path.cv.position("min")]


@pytest.mark.parametrize("fit", [fr.lasso_path, fr.ridge_path])
def test_several_outputs_show_one_or_their_norm(fit):
    path = fit(*data(outputs=(12,)), n_lambdas=10)
    assert isinstance(path.values, Factored) == (fit is fr.ridge_path)
    norms = np.linalg.norm(path.coefs[:, :, 1], axis=1)
    assert_allclose(named_lines(path.plot())["x1"].get_ydata(), norms)
    assert_allclose(named_lines(path.plot(output=2))["x1"].get_ydata(), path.coefs[:, 2, 1])
    with pytest.raises(ValueError, match="output must be below 12"):
        path.plot(output=12)


def test_a_class_is_picked_by_its_label():
    path = fr.lasso_path(*data(outputs=(3,)), n_lambdas=10)
    path.classes = np.array([1, 2, 3])
    assert_array_equal(named_lines(path.plot(output=1))["x1"].get_ydata(), path.coefs[:, 0, 1])
    with pytest.raises(ValueError, match="one of the classes"):
        path.plot(output=0)


def test_a_path_of_zeros_says_so():
    path = fr.lasso_path(*data(), lambdas=[100, 50])
    assert rendered(path.plot()).texts[0].get_text() == "every coefficient is 0"
    assert rendered(path.explore().figure.axes[1]).get_title() == "0 non-zero"


def test_very_many_lines_stay_few_artists_and_all_in_view():
    path = fr.ridge_path(*data(20, 50_000), n_lambdas=10)
    ax = rendered(path.plot())
    assert len(ax.get_children()) < 50
    assert ax.get_ylim()[0] < path.coefs.min() < path.coefs.max() < ax.get_ylim()[1]
    assert np.diff(sorted(text.xyann[1] for text in ax.texts)).min() > 0.05


def test_the_cv_curve_has_its_band_and_both_choices():
    cv = fr.lasso_path(*data(), cv=4).cv
    ax = rendered(cv.plot())
    assert_array_equal(ax.lines[0].get_ydata(), cv.mean)
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose([band.min(), band.max()], [min(cv.mean - cv.se), max(cv.mean + cv.se)])
    assert marks(ax) == {"min": cv.lambda_min, "1se": cv.lambda_1se}


def test_auc_without_a_standard_error_marks_only_its_maximum():
    cv = fr.lasso_path(*data(), cv=4).cv
    ax = rendered(replace(cv, metric="auc", se=cv.se * np.nan).plot())
    assert marks(ax) == {"min": cv.lambdas[cv.mean.argmax()]}
    assert "higher is better" in ax.get_ylabel()


@pytest.mark.parametrize("count", [3, 12])
def test_each_response_has_its_own_best_lambda(count):
    cv = fr.ridge_path(*data(outputs=(count,)), cv=3).cv
    assert_array_equal(rendered(cv.plot()).lines[-1].get_ydata(), cv.mean.min(axis=0))
    assert marks(cv.plot(output=1))["min"] == cv.lambda_min[1]


def test_shrinkage_has_a_line_for_each_singular_value():
    X, y = data()
    path = fr.ridge_path(X, y, standardize=False, intercept=False)
    squares = np.linalg.svdvals(X)[:, None] ** 2
    drawn = np.array(rendered(path.plot_shrinkage()).collections[0].get_segments())
    assert_allclose(drawn[..., 1], squares / (squares + len(X) * path.lambdas))
    with pytest.raises(ValueError, match="only a ridge"):
        fr.lasso_path(X, y).plot_shrinkage()


def test_the_slider_shows_the_model_it_stands_at():
    X, y = data()
    path = fr.lasso_path(pd.DataFrame(X, columns=NAMES), y, lambdas=[0.001, 1, 0.1])
    figure = path.explore().figure
    gc.collect()
    figure.explorer.slider.set_val(2)
    bars = rendered(figure.axes[1])
    names = [label.get_text() for label in bars.get_yticklabels()]
    shown = dict(zip(names, [bar.get_width() for bar in bars.patches], strict=True))
    assert shown == pytest.approx(dict(zip(NAMES, path.coefs[0], strict=True)))
    assert figure.explorer.model.lam == 0.001


def test_a_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    path = fr.lasso_path(*data(), cv=3)
    for draw in (path.plot, path.explore, path.cv.plot):
        with pytest.raises(ImportError, match=r"fastreg\[plot\]"):
            draw()
