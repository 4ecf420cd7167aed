"""Fit a lasso path to the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004)."""

import numpy as np
from sklearn.datasets import load_diabetes

import fastreg as fr


def main() -> None:
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    path = fr.lasso_path(X, y)

    print(f"Lasso path: {len(X)} patients, {X.shape[1]} measurements, {len(path)} lambdas")
    print(f"Largest relative duality gap: {path.gaps.max():.1e}\n")

    print(f"{'enters':<8}{'lambda':>10}{'R^2':>8}")
    first_step = (path.coefs != 0).argmax(axis=0)
    for column in np.argsort(first_step, kind="stable"):
        step = first_step[column]
        print(f"{X.columns[column]:<8}{path.lambdas[step]:>10.3f}{path.deviance_ratio[step]:>8.3f}")

    print("\nThe last model with five measurements:")
    print(path[np.flatnonzero(path.n_nonzero == 5)[-1]])


if __name__ == "__main__":
    main()
