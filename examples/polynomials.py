"""Too low a degree underfits and too high a one overfits. Enough of them fit even pure noise."""

import matplotlib.pyplot as plt
import numpy as np

from fastreg.complexity import Polynomial, curve

rng = np.random.default_rng(0)
x, grid = np.linspace(0, 1, 20), np.linspace(0, 1, 400)
y = np.sin(2 * np.pi * x) + rng.normal(0, 0.25, len(x))

by_degree = curve(x, y, Polynomial(15), cv="loo")
noise = curve(x, rng.normal(size=len(x)), Polynomial(25))
print(f"Cross-validation picks degree {by_degree.best_size}")
print(f"Training error on pure noise at degree {noise.threshold}: {noise.train[19]:.0e}")

figure, (fits, errors, memorized) = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
fits.plot(x, y, "k.")
for degree in (1, by_degree.best_size, 15):
    model = curve(x, y, Polynomial, sizes=[degree]).best_model
    fits.plot(grid, model.predict(grid), label=f"degree {degree}")
fits.set(title="Three fits", xlabel="x", ylabel="y", ylim=(-2.5, 2))
fits.legend(loc="lower center", fontsize="small")
by_degree.plot(errors).set_title("Choosing the degree")
noise.plot(memorized).set_title("Pure noise, 20 rows")
figure.savefig("polynomials.png")
