"""Each family's terms, on each instruction set."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from fastreg._families.losses import FAMILIES

pytestmark = pytest.mark.usefixtures("instruction_set")


@pytest.mark.parametrize("name", ["binomial", "poisson", "multinomial"])
def test_derivatives_match_finite_differences(name):
    family, rng = FAMILIES[name], np.random.default_rng(0)
    eta, Y = 2 * rng.standard_normal((37, 3)), rng.dirichlet(np.ones(3), 37)
    mean, curvature, _ = family.terms(eta, Y)
    for k, unit in enumerate(np.eye(3)):
        slopes = (family.terms(eta + 1e-5 * unit, Y) - family.terms(eta - 1e-5 * unit, Y)) / 2e-5
        assert_allclose(slopes[2].sum(axis=1), (mean - Y)[:, k], rtol=1e-8, atol=1e-8)
        hessian = curvature * unit - family.is_coupled * mean * mean[:, [k]]
        assert_allclose(slopes[0], hessian, rtol=1e-8, atol=1e-8)
    assert_allclose(family.deviances(family.link(Y), Y), 0, atol=1e-14)


def test_exp_and_log_are_accurate_to_rounding():
    eta = np.concatenate([np.linspace(-700, 700, 10_001), np.linspace(-3, 3, 1002)])[:, None]
    assert_allclose(FAMILIES["poisson"].mean(eta), np.exp(eta), rtol=1e-15)
    mean, _, loss = FAMILIES["binomial"].terms(eta)
    assert_allclose(mean, special.expit(eta), rtol=2e-15)
    assert_allclose(loss, np.logaddexp(0, eta), rtol=1e-15, atol=4e-16)
    eta = np.random.default_rng(0).normal(0, np.geomspace(1e-3, 1e3, 101)[:, None], (101, 50))
    loss = FAMILIES["multinomial"].terms(eta, 1.0)[2]
    assert_allclose(loss, -special.log_softmax(eta, axis=1), rtol=2e-15, atol=2e-15)
