"""Stopping gradient descent after t steps acts like ridge with lambda = 1 / (step * t)."""

import matplotlib.pyplot as plt
import numpy as np

import fastreg as fr

rng = np.random.default_rng(0)
X, X_val = rng.normal(size=(60, 40)), rng.normal(size=(1000, 40))
coef = rng.normal(0, 0.25, 40)
y, y_val = (rows @ coef + rng.normal(0, 1.5, len(rows)) for rows in (X, X_val))

descent = fr.gd_path(X, y, step=0.02, n_steps=20_000, validation=(X_val, y_val))
ridge = fr.ridge_path(X, y, lambdas=descent.lambdas)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
descent.plot(left, n_labels=5)
for name, path, color in (("gradient descent", descent, "C0"), ("ridge", ridge, "C1")):
    errors = path.errors(X_val, y_val)
    print(
        f"{name}: validation error {errors.test.min():.2f} at best, {errors.test[-1]:.2f} at last"
    )
    right.semilogx(descent.steps, errors.test, color, label=f"{name}, validation")
    right.semilogx(descent.steps, errors.train, color + "--", label=f"{name}, training")
right.set(xlabel="step, or 1 / (step size * lambda)", ylabel="mean squared error")
right.legend(fontsize="small")
figure.savefig("early_stopping.png")
