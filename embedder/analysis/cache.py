"""Remembers slow results by the content of the arrays that they came from."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache, cached

Result = TypeVar("Result")
MAX_RESULTS = 256


def _key(*parts: Any, **unkeyed: Any) -> tuple[Any, ...]:
    return tuple(
        (part.shape, hashlib.sha256(part.tobytes()).digest())
        if isinstance(part, np.ndarray)
        else part
        for part in parts
    )


# With a condition, a second visitor waits for the first one's result and does not work it out too.
@cached(LRUCache(MAX_RESULTS), _key, condition=threading.Condition())
def _call(function: Callable[..., Any], *arguments: Any, **unkeyed: Any) -> Any:
    return function(*arguments, **unkeyed)


def remembered(function: Callable[..., Result], *arguments: Any, **unkeyed: Any) -> Result:
    """Call `function`, unless it was called with these arguments. Keywords must not change it."""
    return _call(function, *arguments, **unkeyed)
