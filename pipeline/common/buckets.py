"""Influence sums of fixed user-hash buckets, which give errors over days on which the same users return."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

BUCKET_BITS = 5  # 32 buckets give an error to within about 13%, in 128 bytes
BUCKETS = 1 << BUCKET_BITS
_STORED = np.dtype("<f4")


def pack(influence: ArrayLike) -> bytes:
    return np.asarray(influence, _STORED).tobytes()


def unpack(stored: bytes) -> NDArray[np.float64]:
    return np.frombuffer(stored, _STORED).astype(np.float64)


def covariance(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """The delete-a-group jackknife: B / (B - 1) sum_b (x_b y_b), over the B buckets along the last axis.

    x_b is the summed influence of bucket b's users on the first metric, and y_b on the second.
    """
    return (first * second).sum(axis=-1) * BUCKETS / (BUCKETS - 1)


def variance(summed: NDArray[np.float64]) -> NDArray[np.float64]:
    return covariance(summed, summed)
