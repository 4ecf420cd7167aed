"""Writes values.npz. Needs adelie in this Python, and glmnet in the Rscript named as argument."""

import subprocess
import sys
from pathlib import Path

import adelie
import numpy as np

LAMBDAS, N, P = np.array([0.1, 0.03, 0.01]), 60, 6
GLMNET = """
d <- unname(as.matrix(read.table(file("stdin")))); y <- d[, -(1:7)]
fit <- glmnet::glmnet(d[, 1:6], y, weights = d[, 7], lambda = c(0.1, 0.03, 0.01),
                      control = list(thresh = 1e-20, maxit = 1e7), %s)
b <- coef(fit); if (!is.list(b)) b <- list(b)
cat(sprintf("%%.17g", sapply(b, as.matrix)))
"""

rng = np.random.default_rng(0)
X, weights = rng.standard_normal((N, P)).round(3), rng.integers(1, 4, N)
eta = 0.6 * X[:, :3] @ rng.standard_normal((3, 3))
ys = {
    "gaussian": rng.normal(eta).round(3),
    "binomial": 1.0 * (rng.logistic(eta[:, 0]) > 0),
    "poisson": 1.0 * rng.poisson(np.exp(eta[:, 0])),
    "multinomial": rng.gumbel(eta).argmax(axis=1),
}
values = {"X": X, "weights": weights, "lambdas": LAMBDAS} | ys

for name, arguments in {
    "binomial_lasso": "family = 'binomial'",
    "binomial_enet": "family = 'binomial', alpha = 0.5",
    "poisson_lasso": "family = 'poisson'",
    "poisson_ridge": "family = 'poisson', alpha = 0",
    "multinomial_lasso": "family = 'multinomial'",
    "multinomial_tied": "family = 'multinomial', type.multinomial = 'grouped'",
    "gaussian_tied": "family = 'mgaussian'",
}.items():
    table = np.column_stack([X, weights, ys[name.split("_")[0]]])
    text = "".join(" ".join(map(str, row)) + "\n" for row in table)
    script = GLMNET.strip().replace("\n    ", " ").replace("\n", ";") % arguments
    output = subprocess.check_output([sys.argv[1], "-e", script], input=text, text=True)
    coefs = np.array(output.split(), float).reshape(-1, len(LAMBDAS), 1 + P)
    values[name] = coefs.swapaxes(0, 1)[..., 1:].squeeze()

for family in "binomial", "poisson":
    state = adelie.grpnet(
        np.asfortranarray(X), getattr(adelie.glm, family)(ys[family], weights=1.0 * weights),
        groups=np.array([0, 2, 5]), lmda_path=LAMBDAS, tol=1e-18, irls_tol=1e-18,
        early_exit=False, progress_bar=False,
    )  # fmt: skip
    values[f"{family}_groups"] = state.betas.toarray()

np.savez_compressed(Path(__file__).with_name("values.npz"), **values)
