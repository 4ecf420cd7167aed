from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from problems import regression

import fastreg as fr

MODEL = fr.Model(
    columns=np.array([0, 2]),
    values=np.array([0.5, -12.0]),
    n_features=3,
    feature_names=None,
    l1_ratio=1.0,
    intercept=3.0,
    lam=0.25,
    gap=1e-8,
    converged=True,
)


@pytest.fixture
def path():
    return fr.lasso_path(*regression(40, 3))


def test_model_text():
    assert str(MODEL).splitlines() == [
        "Lasso model at lambda 0.25: 2 of 3 coefficients non-zero, gap 1.0e-08",
        "feature      coefficient",
        "(intercept)            3",
        "x2                   -12",
        "x0                   0.5",
    ]
    assert str(replace(MODEL, l1_ratio=0.0, converged=False)).endswith("Not converged")
    assert str(replace(MODEL, l1_ratio=0.0)).startswith("Ridge")
    assert str(replace(MODEL, l1_ratio=0.3)).startswith("Elastic net model (l1_ratio 0.3)")


def test_a_long_model_shows_its_largest_coefficients():
    model = replace(MODEL, columns=np.arange(99), values=-np.arange(99.0), n_features=99)
    lines = str(model).splitlines()
    assert [line.split()[0] for line in lines[3:-1]] == [f"x{j}" for j in range(98, 73, -1)]
    assert "73 more" in lines[-1]


def test_names_stay_text():
    model = replace(MODEL, feature_names=np.array(["<b>$a$ & b", "", "two\nlines"]))
    page = model._repr_html_()
    cells = ["".join(cell.itertext()) for cell in ElementTree.fromstring(page).iter("td")]
    assert "<b>$a$ & b" in cells
    assert "$a$" not in page
    assert len(str(model).splitlines()) == 5


def test_path_text(path):
    heading, *table = str(path).splitlines()
    assert heading == "Lasso path: 100 lambdas, 3 features"
    assert len(set(map(len, table))) == 1
    assert [int(line.split()[0]) for line in table[1:]] == list(range(0, 100, 9))
    assert float(table[-1].split()[1]) == pytest.approx(path.lambdas[-1], rel=1e-3)
    path.converged[[4, 9]], path.stop_reason = False, "too many columns"
    for shown in str(path), path._repr_html_():
        assert "9*" in shown and "2 of 100" in shown and "too many columns" in shown


def test_descent_has_no_gap(path):
    descent = replace(path, l1_ratio=np.nan, gaps=np.full(100, np.nan))
    for text in str(descent), str(descent[0]):
        assert text.startswith("Gradient descent") and "gap" not in text and "nan" not in text


def test_model_frame(path):
    assert MODEL.to_frame()["coefficient"].to_dict() == {"(intercept)": 3, "x0": 0.5, "x2": -12}
    assert path[0].to_frame().shape == (1, 1)


def test_path_frame_keeps_features_named_like_its_own_columns(path):
    frame = replace(path, feature_names=np.array(["gap", "gap_", "age"])).to_frame()
    assert_array_equal(frame[["gap__", "gap_", "age"]], path.coefs)
    assert_array_equal(frame[["lambda", "gap"]].T, [path.lambdas, path.gaps])


def test_several_outputs(path):
    model = replace(MODEL, values=np.eye(2), intercept=np.array([3, 4]), lam=np.array([1, 2]))
    model.classes = np.array(["cat", "dog"])
    assert str(model).splitlines()[1].split() == ["feature", "cat", "dog"]
    assert model.to_frame()["dog"].to_dict() == {"(intercept)": 4, "x0": 0, "x2": 1}
    both = replace(
        path, values=np.stack([path.values, -path.values], axis=1), intercepts=np.ones((100, 2))
    )
    assert str(both) == str(path)
    assert_array_equal(both.to_frame()["x2[y1]"], -path.coefs[:, 2])
