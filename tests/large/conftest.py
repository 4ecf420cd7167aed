import logging

import numpy as np
import pytest


@pytest.fixture
def passes(caplog):
    """Gives the passes that were logged since it was last called."""
    caplog.set_level(logging.INFO, "fastreg.passes")

    def count():
        total = sum(record.share for record in caplog.records if record.name == "fastreg.passes")
        caplog.clear()
        return total

    return count


@pytest.fixture
def assert_same():
    def check(path, expected, atol=1e-6):
        np.testing.assert_allclose(path.lambdas, expected.lambdas, rtol=1e-6)
        np.testing.assert_allclose(path.coefs, expected.coefs, atol=atol, rtol=0)
        np.testing.assert_allclose(path.deviances, expected.deviances, atol=atol, rtol=1e-6)
        if expected.cv is not None:
            np.testing.assert_allclose(path.cv.mean, expected.cv.mean, rtol=1e-5)

    return check
