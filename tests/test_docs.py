"""The manual is true: its code runs, its links lead somewhere, and its conversions hold."""

import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

import fastreg as fr
from fastreg._problem.problem import OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)
PRINTS = {"selection": {"age", "smoker", "gene7", "gene42"}, "guide": {"x0", "x1"}}


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in PAGES if CODE.search(text_of(name))])
def test_the_code_runs_and_finds_the_planted_columns(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    exec("\n".join(CODE.findall(text_of(name))), {})
    plt.close("all")
    assert PRINTS.get(name, set()) <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_a_file_and_a_heading(name):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", CODE.sub("", text_of(name)))
    for file, anchor in links:
        target = PAGES[name].parent / file if file else PAGES[name]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [name for name in PAGES if f"(docs/{name}.md)" not in text_of("README")] == ["README"]


@pytest.mark.parametrize("option", sorted(OPTIONS))
def test_the_guide_and_the_docstring_have_each_option(option):
    tables = re.findall(r"\| option \|.*?\n\n", text_of("guide"), re.DOTALL)
    assert "".join(tables).count(f"\n| `{option}` |") == 1
    assert re.search(rf"`{option}[`=]", fr.enet_path.__doc__)


def test_every_public_call_and_class_has_a_docstring():
    modules = fr, fr.bayes, fr.complexity, fr.reference
    public = [getattr(module, name) for module in modules for name in module.__all__]
    assert [each for each in public if not inspect.getdoc(each)] == []


PEERS = dict(np.load(ROOT / "tests" / "_families" / "peers" / "values.npz"))
X, Y = PEERS["X"], PEERS["gaussian"]
SYMBOLS = {"a": 0.1, "r": 0.3, "C": 0.5, "f": np.array([0, 1, 1, 2, 2, 4]), "sd": Y[:, 0].std()}
CONVERSIONS = re.findall(r"^\| `(\w+\(.*\))` \| `(\w+\(X, y.*\))` \|$", text_of("objective"), re.M)

# What glmnet 5.0 gives for these calls on X and Y[:, 0], with thresh = 1e-20.
GLMNET_GAUSSIAN = {
    "lambda=a": [0.3125786, -0.2559836, 0.9210234, -0.0694988, 0, 0],
    "lambda=a, alpha=0": [0.3812639, -0.3359257, 0.9507451, -0.1420109, -0.0981116, -0.0073635],
    "lambda=a, alpha=r": [0.3604594, -0.3136843, 0.9401099, -0.1207690, -0.0628553, 0],
    "lambda=a, penalty.factor=f": [0.4090640, -0.2926667, 0.9457002, -0.0389637, 0, 0],
}
# Its stored fits with weights, and the r of each.
GLMNET_STORED = {
    '"binomial", lambda=a, alpha=r': ("binomial_enet", 0.5),
    '"poisson", lambda=a, alpha=r': ("poisson_ridge", 0),
    '"multinomial", lambda=a': ("multinomial_lasso", 1),
    '"mgaussian", lambda=a': ("gaussian_tied", 1),
}


def converted(call, weights=None, **symbols):
    """The coefficients from the table's call, as it is written there."""
    family = re.search(r'family="(\w+)"', call)
    y = PEERS[family[1]] if family else Y if "multi_task" in call else Y[:, 0]
    n = len(X) if weights is None else weights.sum()
    scope = vars(fr) | SYMBOLS | symbols | {"X": X, "y": y, "w": weights, "n": n, "p": X.shape[1]}
    return eval(f"{call[:-1]}, sample_weight=w, tol=1e-12)", scope).coef, y


def test_no_row_of_conversions_is_missed():
    table = text_of("objective").partition("| their call |")[2].partition("\n\n")[0]
    assert len(CONVERSIONS) == table.count("\n") - 1 > 0


@pytest.mark.parametrize(("theirs", "ours"), CONVERSIONS)
def test_each_conversion_gives_the_same_coefficients(theirs, ours):
    arguments = theirs.removeprefix("glmnet(X, y, ")[:-1]
    if arguments in GLMNET_GAUSSIAN:
        coef, expected = converted(ours)[0], GLMNET_GAUSSIAN[arguments]
    elif arguments in GLMNET_STORED:
        case, r = GLMNET_STORED[arguments]
        coef, expected = converted(ours, PEERS["weights"], r=r)[0], PEERS[case][0]
    else:
        coef, y = converted(ours, PEERS["weights"])
        estimator = eval(theirs, vars(linear_model) | SYMBOLS).set_params(tol=1e-10, max_iter=10**5)
        if isinstance(estimator, linear_model.LogisticRegression):
            estimator.set_params(solver="saga", random_state=0)
        expected = estimator.fit(X, y, sample_weight=PEERS["weights"]).coef_.squeeze()
    assert np.any(coef)
    assert_allclose(coef, expected, atol=1e-5)
