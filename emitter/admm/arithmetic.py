"""The two arithmetics that the one solver runs in.

`Fixed` holds values as float64 multiples of a power of two. Every product and sum then stays below
2**53 units and is exact in any order, so BLAS gives the kernel's integers however it is split.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from emitter.admm import cholesky
from emitter.admm.formats import (
    COARSE_FRACTION,
    SAMPLE_TYPE,
    VALUE_BITS,
    VALUE_FRACTION,
    WEIGHT_BITS,
    WEIGHT_FRACTION,
    SolverError,
    Status,
    checked,
)
from emitter.support.fixed import Array, nearest


class Float:
    dtype: type[np.floating[Any]] = np.float32

    def value(self, x: Array) -> Array:
        """`x` in the format of activations."""
        return x

    def half_word(self, x: Array) -> Array:
        """`x` in the format of samples, which saturates."""
        return x

    def weight(self, x: Array) -> Array:
        return x.astype(self.dtype, copy=False)

    def coarse(self, weights: Array) -> Array:
        return weights.astype(np.float64)

    def sums(self, products: Any, fraction: int = VALUE_FRACTION) -> Array:
        """Products of two numbers of that `fraction`, in the type that they add up in."""
        return np.asarray(products, np.float64)

    def real(self, sums: Array) -> Array:
        return sums

    def to_units(self, sums: Any) -> Array:
        """Sums as the integers that the kernel would hold."""
        return nearest(sums * 4.0**VALUE_FRACTION)

    def from_units(self, units: int) -> Any:
        return units / 4.0**VALUE_FRACTION

    def ridge(self, gram: Array, samples: int, share: float, floor: int) -> Any:
        return max(np.trace(gram) / samples * share, gram.diagonal().max() / 2**floor)

    def factor(self, gram: Array) -> Any:
        try:
            return cho_factor(gram.T, overwrite_a=True)
        except (LinAlgError, ValueError) as error:
            raise SolverError(Status.PIVOT) from error

    def solve(self, factor: Any, right: Array) -> Array:
        return self.weight(cho_solve(factor, right, check_finite=False))


class Double(Float):
    """For prediction, so that a sample's answer does not depend on those beside it."""

    dtype = np.float64


def _units(x: Array, fraction: int) -> Array:
    return np.floor(x * 2.0**fraction + 0.5)


def _rounded(x: Array, bits: int, fraction: int) -> Array:
    return checked(_units(x, fraction), bits) * 2.0**-fraction


def _saturated(x: Array, bits: int) -> Array:
    limit = 2 ** (bits - 1)
    return np.clip(_units(x, VALUE_FRACTION), -limit, limit - 1) * 2.0**-VALUE_FRACTION


class Fixed(Float):
    dtype = np.float64

    def value(self, x: Array) -> Array:
        return _rounded(x, VALUE_BITS, VALUE_FRACTION)

    def half_word(self, x: Array) -> Array:
        return _saturated(x, np.iinfo(SAMPLE_TYPE).bits)

    def weight(self, x: Array) -> Array:
        return _rounded(x, WEIGHT_BITS, WEIGHT_FRACTION)

    def coarse(self, weights: Array) -> Array:
        return _rounded(weights, VALUE_BITS, COARSE_FRACTION)

    def sums(self, products: Any, fraction: int = VALUE_FRACTION) -> Array:
        return np.asarray(products * 4.0**fraction).astype(np.int64)

    def real(self, sums: Array) -> Array:
        return sums / 4.0**VALUE_FRACTION

    def to_units(self, sums: Any) -> Array:
        return sums

    def from_units(self, units: int) -> Any:
        return units

    def ridge(self, gram: Array, samples: int, share: float, floor: int) -> Any:
        mean_norm = int((gram.diagonal() // samples).sum())
        numerator, denominator = float(share).as_integer_ratio()
        return max(mean_norm * numerator // denominator, int(gram.diagonal().max()) >> floor)

    def factor(self, gram: Array) -> Any:
        return cholesky.factor(gram)

    def solve(self, factor: Any, right: Array) -> Array:
        return cholesky.solve(factor, right) * 2.0**-WEIGHT_FRACTION


class Saturating(Fixed):
    """For prediction, where the inference kernel saturates and the solver would stop."""

    def value(self, x: Array) -> Array:
        return _saturated(x, VALUE_BITS)
