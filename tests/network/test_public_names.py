"""TensorFlow and Keras are used by their public names, which their releases promise to keep."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LIBRARIES = ("tensorflow", "keras")
# Their implementations lie in these packages, and in names that begin with an underscore.
PRIVATE = re.compile(
    r"tensorflow\.(python|core|compiler|tools|tsl)\b|keras\.src\b|[\w.]*\._(?!_version__)"
)


def names_used(source):
    """The libraries' dotted names in imports and attributes, and in text for `import_module`."""
    nodes = list(ast.walk(ast.parse(source)))
    names, meanings = [], {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                names.append(package + alias.name)
                meanings[alias.asname or alias.name] = package + alias.name
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            names.append(f"{meanings.get(first, first)}.{rest}")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.append(node.value)
    return [name for name in names if name.partition(".")[0] in LIBRARIES]


def faults(source):
    # A name that ends in a dot is put together at run time, where it cannot be checked.
    found = [name for name in names_used(source) if PRIVATE.match(name) or name.endswith(".")]
    for node in ast.walk(ast.parse(source)):
        is_change = isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
        if is_change and ast.unparse(node.value) == "sys.modules":
            found.append(ast.unparse(node))
    return found


def test_the_source_uses_no_private_name_and_replaces_no_module():
    files = [*ROOT.glob("embedder/**/*.py"), *ROOT.glob("benchmarks/*.py")]
    sources = {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in files}
    assert "tensorflow.function" in names_used(sources["embedder/network/training_loop.py"])
    assert {name: found for name, source in sources.items() if (found := faults(source))} == {}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from tensorflow.python.eager import context", ["tensorflow.python.eager.context"]),
        ("from keras import src", ["keras.src"]),
        ("import tensorflow as tf; tf.__internal__", ["tensorflow.__internal__"]),
        ("import tensorflow as tf; tf._api", ["tensorflow._api"]),
        ("import_module(f'tensorflow.{name}')", ["tensorflow."]),
        ("sys.modules['keras'] = None", ["sys.modules['keras']"]),
        ("import tensorflow as tf; tf.nn.relu, tf.__version__", []),
    ],
)
def test_each_way_to_a_private_name_is_noticed(source, expected):
    assert faults(source) == expected
