"""The child process: it answers its parent's calls, and ends when the parent does.

Requests and replies are pickles on a private pipe, so users' rows never touch the disk.
"""

import os
import pickle
import queue
import sys
import threading
from typing import Any

# TensorFlow imports these if it finds them. Training needs none, they cost a second, and
# PyArrow beside TensorFlow can hang on macOS (tensorflow#99464).
UNWANTED = ("pandas", "pyarrow", "sklearn", "matplotlib")
# Keras needs some of these, and trips over the others if they are blanked.
UNWANTED_IN_TRAINING = ("keras", "scipy", "h5py", "jax", "torch")


def listen(requests: "queue.Queue[Any]") -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for name in UNWANTED + (() if "--keras" in sys.argv else UNWANTED_IN_TRAINING):
        sys.modules[name] = None  # type: ignore[assignment]
    # Unpickling imports these, and two threads must not import one package at once.
    import embedder.network.spec
    import embedder.network.weights  # noqa: F401

    requests: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=listen, args=(requests,), daemon=True).start()
    from embedder.network.trainer import Trainer

    trainer = None
    while True:
        name, arguments = requests.get()
        result = None
        try:
            if name == "start":
                trainer = Trainer(*arguments)
            elif name == "forget":
                trainer = None
            elif name == "keras":
                from embedder.network.keras_model import keras_file

                result = keras_file(*arguments)
            else:
                result = getattr(trainer, name)(*arguments)
            reply = (None, result)
        except Exception as error:
            reply = (f"{type(error).__name__}: {error}", None)  # type: ignore[assignment]
        pickle.dump(reply, replies, protocol=5)
        replies.flush()
        del arguments, result, reply


if __name__ == "__main__":
    main()
