"""Argument checks. Each error names the argument, the requirement and the value received."""

import operator
import reprlib
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Seed = int | np.random.SeedSequence | np.random.Generator | None

# Far above any physical use, and low enough that no product or sum of inputs overflows.
LARGEST = 1e12


def integer(name: str, value: Any, *, least: int = 0, most: int | None = None) -> int:
    """Return `value` as an int between `least` and `most`. A whole float such as 1e6 is one."""
    if isinstance(value, np.ndarray) and value.ndim == 0:  # as an .npz file returns a number
        value = value.item()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, got {reprlib.repr(value)}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {value}")
    if most is not None and value > most:
        raise ValueError(f"{name} is limited to {most:,}, got {value:,}")
    return operator.index(value)


def reals(name: str, value: Any, *, least: float | None = None, largest: float = LARGEST) -> Floats:
    """Return a new float array of finite numbers, none below `least`."""
    unmasked(name, value)
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"{name} must hold real numbers, got {reprlib.repr(value)}") from None
    _require(name, array, np.isfinite(array), "finite")
    _require(name, array, abs(array) <= largest, f"at most {largest:g} in size")
    if least is not None:
        _require(name, array, array >= least, f"at least {least:g}")
    return array


def real(name: str, value: Any, *, least: float | None = None) -> float:
    """Return one finite number, not below `least`."""
    array = reals(name, value, least=least)
    if array.ndim:
        raise ValueError(f"{name} must be one number, got an array of shape {array.shape}")
    return float(array)


def betas(value: Any) -> Floats:
    """Return inverse temperatures as an array of the shape given, which may be ()."""
    array = reals("beta", value, least=0)
    if array.size == 0:
        raise ValueError("beta must hold at least one value, got an empty array")
    return array


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """Return `value` if it is one of the strings in `options`."""
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}, got {reprlib.repr(value)}")
    return value


def spins(name: str, value: Any, n: int) -> NDArray[np.int8]:
    """Return an int8 array of ±1 whose last axis has length `n`."""
    unmasked(name, value)
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(
            f"{name} must have rows of one length, got {reprlib.repr(value)}"
        ) from None
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold the numbers +1 and -1, got {reprlib.repr(value)}")
    if array.shape[-1:] != (n,):
        raise ValueError(f"{name} must end in an axis of n = {n} spins, got shape {array.shape}")
    _require(name, array, abs(array) == 1, "+1 or -1 (map 0/1 data with 2 * x - 1)")
    return array.astype(np.int8, copy=False)


def unmasked(name: str, value: Any) -> None:
    """Refuse an array with masked entries, which NumPy would quietly read as they lie."""
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise ValueError(
            f"{name} must have no masked entries, got {np.ma.count_masked(value):,}; "
            "leave them out, or give them a value with .filled(...)"
        )


def generator(rng: Seed) -> np.random.Generator:
    """Return `numpy.random.default_rng(rng)`, with an error that names the argument."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        message = f"rng must be None, a non-negative integer or a numpy Generator, got {rng!r}"
        raise type(error)(message) from None


def _require(name: str, array: NDArray[Any], good: Any, requirement: str) -> None:
    if not good.all():
        index = np.unravel_index(np.argmin(good), array.shape)
        where = f" at {name}[{', '.join(map(str, index))}]" if index else ""
        raise ValueError(f"{name} must be {requirement}, got {array[index]}{where}")
