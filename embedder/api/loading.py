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


def _locate(run: str | os.PathLike[str], library: Library) -> Path | str:
    """Return the run's id if it is in the library, and otherwise the path of its file.

    The id is preferred even where a path was given, because the library keeps a run's annotations
    beside its file.
    """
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
    """Open a saved run. This needs no TensorFlow.

    Parameters
    ----------
    run : str or path
        The path of a run file, or the id of a run in the library.

    Returns
    -------
    Run
        The run, with the segments and other annotations that were saved in it.

    Raises
    ------
    EmbedderError
        If there is no such run, or the file is not a usable run.

    Examples
    --------
    >>> import embedder
    >>> run = embedder.train("sample_data/bikes.csv", "bikers")
    >>> run.save("bikes.embedder")
    >>> embedder.load("bikes.embedder").target
    'bikers'
    >>> embedder.load(run.id).target
    'bikers'
    """
    place = _locate(run, library := Library())
    if isinstance(place, Path):
        return Run.from_file(place)
    # This is logged, because a command would print a warning with a line of source code.
    if loss := library.loss(place):
        logging.getLogger("embedder").warning(loss)
    return Run.of(library.load(place))


def annotate(run: str, change: Callable[[Annotations], Annotations]) -> None:
    """Apply `change` to the latest annotations of the run that `load(run)` opens, and save them."""
    place = _locate(run, library := Library())
    if isinstance(place, Path):
        file.annotate(place, change)
    else:
        library.annotate(place, change)
