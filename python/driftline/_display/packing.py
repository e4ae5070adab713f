"""Arrays as short text; unpack in scene.js is the inverse."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def packed(values: ArrayLike, kind: str) -> dict[str, Any]:
    """`kind` is "u1", "u2", "u4" or "f4". Whole numbers go as differences, which wrap; and each byte's plane apart."""
    numbers = np.ravel(values).astype("<" + kind)
    if kind != "f4":
        numbers[1:] = numbers[1:] - numbers[:-1]
    planes = numbers.view(np.uint8).reshape(-1, numbers.itemsize).T.tobytes()
    return {"kind": kind, "packed": base64.b64encode(zlib.compress(planes, 3)).decode()}


def quantised(values: ArrayLike, step: float) -> dict[str, Any]:
    """To the nearest `step`, or coarser if 32 bits do not hold the range."""
    numbers = np.asarray(values, np.float64)
    low, high = (float(numbers.min()), float(numbers.max())) if numbers.size else (0.0, 0.0)
    step = max(step, (high - low) / 2**31)
    kind = "u2" if (high - low) / step < 65535 else "u4"
    return packed(np.rint((numbers - low) / step), kind) | {"low": low, "step": step}
