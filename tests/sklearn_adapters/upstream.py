"""Runs the installed scikit-learn's linear-model tests on fastreg.sklearn: `make test-sklearn`.

It fails if a test that is not in upstream_differences.toml fails. Arguments go to pytest.
"""

import os
import sys
import tomllib
from pathlib import Path

import pytest
from sklearn import linear_model

from fastreg import sklearn as adapters

MODULES = [
    "tests.test_common",
    "tests.test_coordinate_descent",
    "tests.test_sparse_coordinate_descent",
    "tests.test_ridge",
    "tests.test_logistic",
    "_glm.tests.test_glm",
]
# Slow tests that never reach an adapter.
OTHERS = "GammaRegressor", "TweedieRegressor", "GeneralizedLinear", "lbfgs_solver_consistency"
DIFFERENCES = tomllib.loads(Path(__file__).with_name("upstream_differences.toml").read_text())
REASONS = {test: reason for reason, tests in DIFFERENCES.items() for test in tests.split()}


class KnownDifferences:
    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if not any(word in item.name for word in OTHERS)]
        for item in items:
            if reason := REASONS.get(item.originalname):
                item.add_marker(pytest.mark.xfail(reason=reason))


def main():
    for name in adapters.__all__:
        setattr(linear_model, name, getattr(adapters, name))
    modules = [f"sklearn.linear_model.{module}" for module in MODULES]
    options = ["-c", os.devnull, "-p", "no:cacheprovider", "-q", "--disable-warnings"]
    root = ["--rootdir", str(Path(linear_model.__file__).parents[1])]
    return pytest.main([*options, *root, "--pyargs", *modules, *sys.argv[1:]], [KnownDifferences()])


if __name__ == "__main__":
    sys.exit(main())
