"""Opening a run by its path or its id, and changing the annotations that are kept with it."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from embedder.api.run import Run
from embedder.errors import EmbedderError
from embedder.runs import file
from embedder.runs.annotations import Annotations
from embedder.runs.library import Library


def _place(run: str | os.PathLike[str], library: Library) -> Path | str:
    """A file's path, or an id in the library, which keeps a run's annotations beside its file."""
    path = Path(run).expanduser()
    if os.path.isfile(path):  # noqa: PTH113
        run_id = path.resolve().stem
        return run_id if run_id in library and path.samefile(library.path(run_id)) else path
    if str(run) in library:
        return str(run)
    raise EmbedderError(
        f"'{run}' is neither a run file nor the id of a run in the library. "
        "`embedder runs` lists the ids."
    )


def load(run: str | os.PathLike[str]) -> Run:
    """Open a run file by its path, or a run of the library by its id. Needs no TensorFlow."""
    place = _place(run, library := Library())
    if isinstance(place, Path):
        return Run.from_file(place)
    # Through logging, since a command shows a warning with a line of source code.
    if loss := library.loss(place):
        logging.getLogger("embedder").warning(loss)
    return Run.of(library.load(place))


def annotate(run: str, change: Callable[[Annotations], Annotations]) -> None:
    """Changes the annotations that `load(run)` reads, as they are at this moment."""
    place = _place(run, library := Library())
    if isinstance(place, Path):
        file.annotate(place, change)
    else:
        library.annotate(place, change)
