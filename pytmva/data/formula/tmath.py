"""The functions of ROOT's TMath and TVector2. They take doubles, and hide no domain errors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pytmva._arrays import Float64s


def special() -> Any:
    """Import scipy's special functions only for a formula that has one, since that is slow."""
    import scipy.special

    return scipy.special


def _wrap_angle(angle: Float64s, lowest: float) -> Float64s:
    return angle - 2 * np.pi * np.floor((angle - lowest) / (2 * np.pi))


def _atan2(y: Float64s, x: Float64s) -> Float64s:
    return np.arctan2(np.where((x == 0) & (y == 0), 0.0, y), x)


def _gaus(x: Float64s, mean: Any = 0.0, sigma: Any = 1.0, normalised: Any = 0.0) -> Float64s:
    height = np.exp(-0.5 * ((x - mean) / sigma) ** 2)
    height = height / np.where(normalised != 0, np.sqrt(2 * np.pi) * sigma, 1.0)
    return np.where(sigma == 0, 1e30, height)


def _breit_wigner(x: Float64s, mean: Any = 0.0, width: Any = 1.0) -> Float64s:
    return width / ((x - mean) ** 2 + width**2 / 4) / (2 * np.pi)


def _prob(chi2: Float64s, degrees: Float64s) -> Float64s:
    degrees = np.trunc(degrees)
    return np.where((degrees <= 0) | (chi2 < 0), 0.0, special().chdtrc(degrees, chi2))


def _poisson(x: Float64s, mean: Float64s) -> Float64s:
    logarithm = special().xlogy(x, mean) - special().gammaln(x + 1) - mean
    return np.where(mean < 0, np.nan, np.where(x < 0, 0.0, np.exp(logarithm)))


def _gamma(a: Float64s, x: Float64s | None = None) -> Float64s:
    """With two arguments, this is the regularised lower incomplete gamma function."""
    if x is None:
        return special().gamma(a)
    return np.where(a <= 0, 1.0, np.where(x <= 0, 0.0, special().gammainc(a, x)))


def _binomial(n: Float64s, k: Float64s) -> Float64s:
    n, k = np.trunc(n), np.trunc(k)
    return np.where((k < 0) | (n < k), np.nan, special().binom(n, k))


def _constant(value: float) -> Callable[[], np.float64]:
    return lambda: np.float64(value)


_CONSTANTS = {
    "Pi": np.pi,
    "TwoPi": 2 * np.pi,
    "PiOver2": np.pi / 2,
    "PiOver4": np.pi / 4,
    "InvPi": 1 / np.pi,
    "RadToDeg": 180 / np.pi,
    "DegToRad": np.pi / 180,
    "Sqrt2": np.sqrt(2),
    "E": np.e,
    "Ln10": np.log(10),
    "LogE": np.log10(np.e),
    "C": 299_792_458.0,
    "Infinity": np.inf,
    "QuietNaN": np.nan,
}

_TMATH: dict[str, Callable[..., Any]] = {
    **{name: _constant(value) for name, value in _CONSTANTS.items()},
    "Sqrt": np.sqrt,
    "Sq": np.square,
    "Power": np.power,
    "Exp": np.exp,
    "Log": np.log,
    "Log2": np.log2,
    "Log10": np.log10,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "ASin": np.arcsin,
    "ACos": np.arccos,
    "ATan": np.arctan,
    "ATan2": _atan2,
    "SinH": np.sinh,
    "CosH": np.cosh,
    "TanH": np.tanh,
    "ASinH": np.arcsinh,
    "ACosH": np.arccosh,
    "ATanH": np.arctanh,
    "Hypot": np.hypot,
    "Min": lambda a, b: np.where(a <= b, a, b),
    "Max": lambda a, b: np.where(a >= b, a, b),
    "Range": lambda low, high, x: np.where(x < low, low, np.where(x > high, high, x)),
    "Sign": np.copysign,
    "Floor": np.floor,
    "FloorNint": np.floor,
    "Ceil": np.ceil,
    "CeilNint": np.ceil,
    "Nint": np.rint,
    "Even": lambda n: np.trunc(n) % 2 == 0,
    "Odd": lambda n: np.trunc(n) % 2 == 1,
    "IsNaN": np.isnan,
    "Finite": np.isfinite,
    "AreEqualAbs": lambda a, b, tolerance: (np.abs(a - b) < tolerance) | (a == b),
    "AreEqualRel": lambda a, b, share: np.abs(a - b) <= share * (np.abs(a) + np.abs(b)) / 2,
    "Erf": lambda x: special().erf(x),
    "Erfc": lambda x: special().erfc(x),
    "ErfInverse": lambda x: np.where(np.abs(x) >= 1, 0.0, special().erfinv(x)),
    "ErfcInverse": lambda x: np.where(np.abs(x - 1) >= 1, 0.0, special().erfcinv(x)),
    "Freq": lambda x: special().ndtr(x),
    "NormQuantile": lambda p: np.where((p <= 0) | (p >= 1), 0.0, special().ndtri(p)),
    "Gaus": _gaus,
    "BreitWigner": _breit_wigner,
    "Prob": _prob,
    "Poisson": _poisson,
    "PoissonI": lambda x, mean: _poisson(np.trunc(x), mean),
    "Gamma": _gamma,
    "LnGamma": lambda x: special().gammaln(x),
    "Factorial": lambda n: special().gamma(np.maximum(np.trunc(n), 0) + 1),
    "Binomial": _binomial,
    "BesselI0": lambda x: special().i0(x),
    "BesselI1": lambda x: special().i1(x),
    "BesselJ0": lambda x: special().j0(x),
    "BesselJ1": lambda x: special().j1(x),
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"TMath::{name}": function for name, function in _TMATH.items()},
    "TVector2::Phi_mpi_pi": lambda angle: _wrap_angle(angle, -np.pi),
    "TVector2::Phi_0_2pi": lambda angle: _wrap_angle(angle, 0.0),
}
