"""Cross-validation as a plain loop of fits on copies of the training rows."""

from types import SimpleNamespace

import numpy as np

import fastreg as fr

PER_ROW = ("sample_weight", "offset")


def splits_of(labels):
    labels = np.asarray(labels)
    return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in np.unique(labels)]


def looped(fit, X, y, path, splits, loss=np.square, **options):
    """What `path.cv` should hold."""
    weights = options.get("sample_weight", np.ones(len(y)))
    if fit is fr.gd_path:
        options |= {"step": path.step, "n_steps": path.steps[-1]}
    else:
        options |= {"lambdas": path.lambdas}
    predictions = np.full((len(y), len(path), *y.shape[1:]), np.nan)
    losses, shares = [], []
    for train, test in splits:
        own = {k: v[train] if k in PER_ROW else v for k, v in options.items()}
        offset = options["offset"][test] if "offset" in options else None
        predictions[test] = fit(X[train], y[train], **own).predict(X[test], offset=offset)
        if weights[test].any():
            losses.append(np.average(loss(predictions[test] - y[test, None]), 0, weights[test]))
            shares.append(weights[test].sum())
    mean = np.average(losses, 0, shares)
    se = np.sqrt(np.average((losses - mean) ** 2, 0, shares) / (len(losses) - 1))
    return SimpleNamespace(mean=mean, se=se, fold_losses=np.array(losses), predictions=predictions)


def assert_same_scores(cv, expected, rtol=1e-6):
    np.testing.assert_allclose(cv.mean, expected.mean, rtol=rtol)
    np.testing.assert_allclose(cv.se / cv.mean, expected.se / expected.mean, atol=rtol)
