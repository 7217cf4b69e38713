"""Runs a traced loop on TensorFlow's core, without the rest of its Python package.

`import tensorflow` loads over 2,000 modules, which takes longer than training a small table. Nearly
all of them serve to build graphs. Running a graph that is already on disk needs a fifth of them.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np

from embedder.network import loop_cache
from embedder.network.spec import Architecture

CORE = ("python.eager.context", "python.framework.constant_op", "core.framework.function_pb2")


def _core_modules() -> list[Any]:
    """An empty package stands in for TensorFlow's while they load, so its `__init__` is not run."""
    if "tensorflow" not in sys.modules and (package := find_spec("tensorflow")):
        os.environ["TF2_BEHAVIOR"] = "1"
        sys.modules["tensorflow"] = module_from_spec(package)
        try:
            for name in ("python.pywrap_tensorflow", "python.framework.ops", *CORE):
                import_module(f"tensorflow.{name}")
        except ImportError:
            # The usual import, below, then either works or gives the true reason.
            pass
        finally:
            del sys.modules["tensorflow"]
    return [import_module(f"tensorflow.{name}") for name in CORE]


_context, _constant_op, _function_pb2 = _core_modules()


def tensor(values: Any, dtype: Any = None) -> Any:
    return _constant_op.constant(np.asarray(values, dtype))


@cache
def compiled_epoch(net: Architecture) -> Callable[[Sequence[Any]], list[Any]]:
    """From the tensors that `loop.epoch` takes to those that it gives, as flat lists.

    XLA compiles it at the first call with each set of array sizes.
    """
    name = loop_cache.name_of(net)
    if (graph := loop_cache.read_graph(name)) is None:
        from embedder.network.loop import traced_epoch

        graph = traced_epoch(net, name)
        loop_cache.write_graph(name, graph)
    context = _context.context()
    *_, whole = functions = _function_pb2.FunctionDefLibrary.FromString(graph).function
    for function in functions:
        context.add_function_def(function)
    called, n_outputs = whole.signature.name.encode(), len(whole.signature.output_arg)
    return lambda tensors: context.call_function(called, list(tensors), n_outputs)
