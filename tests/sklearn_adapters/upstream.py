"""Runs the installed scikit-learn's linear-model tests on fastreg.sklearn: `make test-sklearn`.

It passes only if the cases that fail are exactly those in upstream_differences.toml. Otherwise it
ends with the lines that would make that so. Arguments go to pytest.
"""

import os
import re
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
import sklearn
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
VERSION = ".".join(sklearn.__version__.split(".")[:2])
DIFFERENCES = Path(__file__).with_name("upstream_differences.toml")


def read_reasons():
    """The reason for each line that applies to the installed version."""
    return {
        line: reason
        for reason, versions in tomllib.loads(DIFFERENCES.read_text()).items()
        for version in ("any", VERSION)
        for line in versions.get(version, "").splitlines()
    }


def matches(line, case):
    # Not fnmatch, which would read the brackets of an id as a set of characters.
    return re.fullmatch(".*".join(map(re.escape, line.split("*"))), case)


class KnownDifferences:
    def __init__(self, reasons):
        self.reasons, self.unused, self.cases = reasons, set(reasons), {}
        self.has_failed = defaultdict(dict)  # by test function, and then by case
        self.surprising = set()

    @pytest.hookimpl(tryfirst=True)  # before -k deselects any
    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if not any(word in item.name for word in OTHERS)]
        for item in items:
            case = self.cases[item.nodeid] = f"{item.path.name}::{item.name}"
            for line, reason in self.reasons.items():
                if matches(line, case):
                    item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
                    self.unused.discard(line)

    def pytest_runtest_logreport(self, report):
        is_excused = getattr(report, "wasxfail", None) in self.reasons.values()
        if not (report.failed or is_excused or (report.passed and report.when == "call")):
            return
        case = self.cases[report.nodeid]
        function = case.partition("[")[0]
        self.has_failed[function][case] = not report.passed and "XPASS" not in report.longreprtext
        if report.failed:
            self.surprising.add(function)

    def pytest_sessionfinish(self, session):
        if self.unused:
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        stale = [line for line in self.reasons if line.partition("[")[0] in self.surprising]
        edits = [f"- {line}" for line in sorted({*stale, *self.unused})]
        for function in sorted(self.surprising):
            cases = self.has_failed[function]
            failing = [case for case, has_failed in cases.items() if has_failed]
            is_whole = 1 < len(failing) == len(cases)
            edits += [f"+ {line}" for line in ([f"{function}[*]"] if is_whole else failing)]
        if edits:
            terminalreporter.section(f"if no fault, edit {DIFFERENCES.name} for {VERSION}")
            terminalreporter.write_line("\n".join(edits))


def main():
    for name in adapters.__all__:
        setattr(linear_model, name, getattr(adapters, name))
    modules = [f"sklearn.linear_model.{module}" for module in MODULES]
    options = ["-c", os.devnull, "-p", "no:cacheprovider", "-q", "--disable-warnings", "--tb=short"]
    root = ["--rootdir", str(Path(linear_model.__file__).parents[1])]
    arguments = [*options, *root, "--pyargs", *modules, *sys.argv[1:]]
    return pytest.main(arguments, [KnownDifferences(read_reasons())])


if __name__ == "__main__":
    sys.exit(main())
