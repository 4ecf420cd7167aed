"""Error against model size, through the interpolation threshold and beyond it."""

from fastreg.complexity.curves import curve
from fastreg.complexity.decomposition import BiasVariance, bias_variance
from fastreg.complexity.features import FeatureMap, Polynomial, RandomFeatures
from fastreg.complexity.results import Curve, FeatureModel

__all__ = [
    "BiasVariance",
    "Curve",
    "FeatureMap",
    "FeatureModel",
    "Polynomial",
    "RandomFeatures",
    "bias_variance",
    "curve",
]
