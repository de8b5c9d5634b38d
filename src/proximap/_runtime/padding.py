"""Arrays laid out for `lanes`: rows of whole vector registers, which start on a cache line."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from proximap._runtime.types import Array

PADDING = 16


def padded(count: int) -> int:
    """The smallest multiple of `PADDING` that holds `count`."""
    return -(-count // PADDING) * PADDING


def aligned(shape: tuple[int, ...], dtype: Any, make: Callable[..., Array] = np.zeros) -> Array:
    """A new array that starts on a cache line, so that no load of lanes straddles two."""
    if math.prod(shape) < 4096:  # too short to repay the arithmetic
        return make(shape, dtype)
    room = make(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % 64)


def padded_copy(values: Array, dtype: Any = None, filler: float = 0.0) -> Array:
    """A copy whose rows are filled up to whole lanes."""
    count = values.shape[-1]
    copy = aligned((*values.shape[:-1], padded(count)), dtype or values.dtype, np.empty)
    copy[..., :count], copy[..., count:] = values, filler
    return copy
