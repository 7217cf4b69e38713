"""Remembers slow results by the content of the arrays that they came from."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")
MAX_RESULTS = 256

_results: OrderedDict[tuple[Any, ...], Any] = OrderedDict()
_lock = threading.Lock()


def _fingerprint(part: Any) -> Any:
    if isinstance(part, np.ndarray):
        return part.shape, hashlib.sha256(part.tobytes()).digest()
    return part


def remembered(function: Callable[..., Result], *arguments: Any, **unkeyed: Any) -> Result:
    """Call `function`, unless it was called with these arguments. Keywords must not change it."""
    key = (function, *map(_fingerprint, arguments))
    with _lock:
        if key in _results:
            _results.move_to_end(key)
            return _results[key]
    result = function(*arguments, **unkeyed)
    with _lock:
        _results[key] = result
        if len(_results) > MAX_RESULTS:
            _results.popitem(last=False)
    return result
