"""Ridge shrinks the directions that X says least about, and so trades variance for bias."""

import matplotlib.pyplot as plt
import numpy as np

import fastreg as fr

rng = np.random.default_rng(0)
X = rng.normal(size=(50, 20)) + rng.normal(size=(50, 1))
coef = rng.normal(0, 0.3, 20)

path = fr.ridge_path(X, X @ coef + rng.normal(0, 1.5, 50))
parts = fr.complexity.bias_variance(X, coef, 1.5**2, path.lambdas)
print(parts)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
path.plot_shrinkage(left)
parts.plot(right)
figure.savefig("bias_variance.png")
