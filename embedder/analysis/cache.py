"""Caches slow results by the content of the arrays that they were computed from."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache, cached

Result = TypeVar("Result")
MAX_RESULTS = 256


def _content_key(*parts: Any, **unkeyed: Any) -> tuple[Any, ...]:
    return tuple(
        (part.shape, hashlib.sha256(part.tobytes()).digest())
        if isinstance(part, np.ndarray)
        else part
        for part in parts
    )


# With a condition, a second thread waits for the first one's result instead of repeating the work.
@cached(LRUCache(MAX_RESULTS), _content_key, condition=threading.Condition())
def _cached_call(function: Callable[..., Any], *arguments: Any, **unkeyed: Any) -> Any:
    return function(*arguments, **unkeyed)


def remembered(function: Callable[..., Result], *arguments: Any, **unkeyed: Any) -> Result:
    """Return `function(*arguments, **unkeyed)`, from the cache if it is there.

    The keyword arguments are not part of the key, so they must not affect the result.
    """
    return _cached_call(function, *arguments, **unkeyed)
