"""Test error peaks where a model can just fit every row, then falls again. Ridge has no peak."""

import matplotlib.pyplot as plt
import numpy as np

from fastreg.complexity import RandomFeatures, curve

rng = np.random.default_rng(0)
X, X_test = rng.normal(size=(200, 10)), rng.normal(size=(1000, 10))
y, y_test = (x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(0, 0.2, len(x)) for x in (X, X_test))

least_norm = curve(X, y, RandomFeatures(4000), test=(X_test, y_test))
ridge = curve(X, y, RandomFeatures(4000), test=(X_test, y_test), lam=0.01)
for name, result in (("least norm", least_norm), ("ridge", ridge)):
    peak = result.test[result.sizes == result.threshold][0]
    print(f"{name}: test error {peak:.3g} at the threshold, {result.test[-1]:.3g} at size 4000")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
least_norm.plot(left).plot(ridge.sizes, ridge.test, "C2", label="test, with lambda 0.01")
left.legend(fontsize="small")
least_norm.plot(right, norm=True)
figure.savefig("double_descent.png")
