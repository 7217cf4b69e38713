"""The child process: it answers its parent's calls, and ends when the parent does.

Requests and replies are pickles on a private pipe, so users' rows never touch the disk. Before
any reply comes a greeting: why TensorFlow would not load, or None.
"""

import gc
import os
import pickle
import queue
import sys
import threading
from typing import IO, Any

# TensorFlow imports these if it finds them. Training needs none, they cost a second, and
# PyArrow beside TensorFlow can hang on macOS (tensorflow#99464).
UNWANTED = ("pandas", "pyarrow", "sklearn", "matplotlib")
# Keras needs some of these, and trips over the others if they are blanked.
UNWANTED_IN_TRAINING = ("keras", "scipy", "h5py", "jax", "torch")


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Moves the parent's pipes off the standard streams, which native libraries meddle with.

    Some print. Some inspect standard input as they load, and on Windows that waits for ever behind
    another thread's read of the same pipe (numpy#24290).
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def listen(pipe: IO[bytes], requests: "queue.Queue[Any]") -> None:
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe, protocol=5)
    pipe.flush()


def main() -> None:
    incoming, replies = take_pipes()
    for name in UNWANTED + (() if "--keras" in sys.argv else UNWANTED_IN_TRAINING):
        sys.modules[name] = None  # type: ignore[assignment]
    # Unpickling imports these, and two threads must not import one package at once.
    import embedder.network.weights
    from embedder.network import loop_cache

    # TensorFlow's modules make objects by the million and no garbage, so looking for it is a waste.
    gc.set_threshold(200_000)
    loop_cache.switch_on()
    requests: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=listen, args=(incoming, requests), daemon=True).start()
    try:
        if "--whole" in sys.argv:
            import embedder.network.loop  # noqa: F401
        from embedder.network.trainer import Trainer
    except Exception as error:
        send(replies, f"{type(error).__name__}: {error}")
        # A normal exit would wait for the thread that is reading.
        os._exit(1)
    send(replies, None)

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
            # A damaged file there would otherwise fail every later try too.
            loop_cache.trim(0)
            reply = (f"{type(error).__name__}: {error}", None)  # type: ignore[assignment]
        send(replies, reply)
        del arguments, result, reply


if __name__ == "__main__":
    main()
