"""The worker process: it loads TensorFlow, answers its parent's calls, and ends with its parent.

A request is a pickled (name, arguments) on standard input. The reply is the pickled result, or an
`EmbedderError` for the parent to raise. So users' rows never touch the disk.
"""

import gc
import os
import pickle
import queue
import threading
from typing import IO, Any

# Unpickling a request imports NumPy, and two threads must not import one package at once.
import numpy  # noqa: F401

from embedder.errors import EmbedderError
from embedder.network.process import not_loaded


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Return the pipes from and to the parent, after moving them off the standard streams.

    Native libraries meddle with those streams. Some print. Some inspect standard input as they
    load, and on Windows that waits for ever behind another thread's read of the same pipe
    (numpy#24290).
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def listen(pipe: IO[bytes], requests: queue.Queue[Any]) -> None:
    """Queue the parent's requests, and end the process when the pipe closes.

    The pipe closes however the parent ends, so this thread stops even a busy worker.
    """
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def send(pipe: IO[bytes], reply: Any) -> None:
    pickle.dump(reply, pipe, protocol=5)
    pipe.flush()


def main() -> None:
    """Import TensorFlow, and then answer requests one at a time."""
    incoming, replies = take_pipes()
    requests: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=listen, args=(incoming, requests), daemon=True).start()
    # Importing and tracing make millions of objects and little garbage, so collect it less often.
    gc.set_threshold(200_000)
    try:
        import tensorflow as tf

        from embedder.network.trainer import Trainer
    except Exception as error:
        failure = not_loaded(f"{type(error).__name__}: {error}")
        # Every call gets this reply, since the parent does not wait for some of them.
        while requests.get():
            send(replies, failure)

    trainer = None
    while True:
        name, arguments = requests.get()
        reply: Any = None
        try:
            if name == "start":
                trainer = Trainer(*arguments)
            elif name == "forget":
                trainer = None
            elif name == "keras":
                from embedder.network.keras_model import keras_file

                reply = keras_file(*arguments)
            else:
                reply = getattr(trainer, name)(*arguments)
        except (MemoryError, tf.errors.ResourceExhaustedError):
            reply = EmbedderError("Memory ran out. Try again with fewer rows or columns.")
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"[:300]
            reply = EmbedderError(
                f"TensorFlow failed ({cause}). Try again with the default settings."
            )
        send(replies, reply)
        # An idle worker should hold no rows.
        del arguments, reply


if __name__ == "__main__":
    main()
