"""The functions of a field that the cavity equations are written in. Fields absorb β."""

import math
from typing import Any

import numpy as np


def relay(a: Any, b: Any) -> Any:
    """Return artanh(tanh a tanh b), to full relative precision for fields of any size.

    It is associative. An edge whose other spins feel y₁, y₂, … sends the field
    ``relay(relay(beta, y₁), y₂)``… to its last spin.
    """
    # Past 20 a field counts only by its excess over the other, and past 300 not even by that.
    shift = np.maximum(np.minimum(np.abs(a), np.abs(b)) - 20.0, 0.0)
    x = np.expm1(2 * np.minimum(np.abs(a) - shift, 300.0))
    y = np.expm1(2 * np.minimum(np.abs(b) - shift, 300.0))
    return np.sign(a) * np.sign(b) * (shift + 0.5 * np.log1p(x * y / (x + y + 2)))


def relay_slope(a: Any, b: Any) -> Any:
    """Return ∂ relay(a, b)/∂b = sinh 2a / (cosh 2a + cosh 2b), without overflow."""
    x, y = 2 * abs(a), 2 * abs(b)
    below = 1 + np.exp(-2 * x) + np.exp(np.minimum(y - x, 700)) + np.exp(-y - x)
    return np.copysign(np.expm1(-2 * x) / below, a)


def ring_field(coupling: float, field: float) -> float:
    """Solve z = field + relay(coupling, z), the cavity field on a ring, for coupling ≥ 0.

    The local field x = 2z − field has sinh x = exp(2 coupling) sinh field. No iteration finds it on
    a cold ring, where the field that decides z is far below the rounding error of z.
    """
    if field == 0:
        return 0.0
    size = abs(field)
    log_sinh = 2 * coupling + size + math.log(-math.expm1(-2 * size)) - math.log(2)
    local = math.asinh(math.exp(log_sinh)) if log_sinh < 20 else log_sinh + math.log(2)
    return math.copysign((local + size) / 2, field)


def log_cosh(x: Any) -> Any:
    """Return ln cosh x, to full relative precision and without overflow."""
    small = np.minimum(np.abs(x), 20.0)
    return np.log1p(2 * np.sinh(small / 2) ** 2) + (np.abs(x) - small)


def sech2(x: Any) -> Any:
    """Return 1 / cosh² x, without overflow."""
    decay = np.exp(-2 * abs(x))
    return 4 * decay / (1 + decay) ** 2
