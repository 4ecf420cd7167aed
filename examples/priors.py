"""A penalty is a prior: Gaussian for ridge, Laplace for the lasso. Ridge has a full posterior."""

import matplotlib.pyplot as plt
import numpy as np

import fastreg as fr

rng = np.random.default_rng(0)
n, coef = 40, np.r_[2, -1.5, 1, np.zeros(17)]
X = rng.normal(size=(n, len(coef)))
y = X @ coef + rng.normal(0, 1.5, n)

# The evidence chooses both variances. A Laplace prior of that variance has this scale.
posterior = fr.bayes.posterior(X, y)
scale = np.sqrt(posterior.prior_var / 2)
ridge = fr.ridge(X, y, fr.bayes.gaussian_lambda(posterior.noise_var, posterior.prior_var, n))
lasso = fr.lasso(X, y, fr.bayes.laplace_lambda(posterior.noise_var, scale, n))
print(f"Noise variance {posterior.noise_var:.2f}, prior variance {posterior.prior_var:.2f}")
print(f"Ridge differs from the posterior mean by {abs(ridge.coef - posterior.mean).max():.0e}")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
b, variance = np.linspace(-3, 3, 301), posterior.prior_var
left.plot(b, np.exp(-(b**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance), label="Gaussian")
left.plot(b, np.exp(-abs(b) / scale) / (2 * scale), label="Laplace")
left.set(title="Two priors of equal variance", xlabel="scaled coefficient", ylabel="density")
left.legend(fontsize="small")
columns = np.arange(len(coef))
right.errorbar(columns, posterior.mean, 2 * posterior.sd, fmt="o", label="Gaussian: mean ± 2 sd")
right.plot(columns + 0.25, lasso.coef, "s", markersize=4, label="Laplace: mode")
right.plot(columns, coef, "k_", markersize=12, label="truth")
right.set(title="The posterior", xlabel="column", ylabel="coefficient", xticks=columns[::2])
right.legend(fontsize="small")
figure.savefig("priors.png")
