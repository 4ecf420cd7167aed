"""What 0.1.0 wrote, against what it then said of it.

In `expected.npz`, NAME.attribute is that attribute of NAME.npz. `results.pickle` has five of those
results by name, and `holders.pickle` has other objects, each with its prediction for X[:4].
"""

import io
import pickle
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastreg as fr

FOLDER = Path(__file__).parent / "format1"
with np.load(FOLDER / "expected.npz") as entries:
    EXPECTED = dict(entries)
NAMES = sorted(key.removesuffix(".predict") for key in EXPECTED if key.endswith(".predict"))


def assert_whole(result, name):
    X = EXPECTED["W" if result.n_features == 150 else "X"]
    offset = EXPECTED["offset"] if "offset" in name else None
    assert_allclose(result.predict(X, offset=offset), EXPECTED[f"{name}.predict"], 1e-10, 1e-12)
    for key, expected in EXPECTED.items():
        owner, _, attribute = key.partition(".")
        if owner == name and attribute != "predict":
            check = assert_allclose if expected.dtype.kind == "f" else assert_array_equal
            check(attrgetter(attribute)(result), expected, err_msg=key)
    assert result.has_offset is False
    assert "lambda" in str(result)
    if getattr(result, "cv", None):
        assert result.cv.higher_is_better == (name == "binomial")


@pytest.mark.parametrize("name", NAMES)
def test_a_file_opens_whole_and_saves_again(name):
    result, stream = fr.load(FOLDER / f"{name}.npz"), io.BytesIO()
    result.save(stream)
    stream.seek(0)
    for copy in result, fr.load(stream), pickle.loads(pickle.dumps(result)):
        assert_whole(copy, name)


def test_pickled_results_open_whole():
    results = pickle.loads((FOLDER / "results.pickle").read_bytes())
    assert len(results) == 5
    for name, result in results.items():
        assert_whole(result, name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickled_estimators_posteriors_and_curves_predict_as_they_did():
    holders = pickle.loads((FOLDER / "holders.pickle").read_bytes())
    for name, (holder, expected) in holders.items():
        model = holder.best_model if name == "curve" else holder
        assert_allclose(model.predict(EXPECTED["X"][:4]), expected, err_msg=name)
    assert 0 < holders["ElasticNet"][0].path_.df[0] < 12
