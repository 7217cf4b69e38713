"""The last steps of every training, which need the rows but no model."""

from embedder.training.calendar_names import with_calendar_names
from embedder.training.joint_map import with_joint_map
from embedder.training.people import with_people_counted
from embedder.training.profiles import RowWeights, Run, drawn_rows, sources_of, with_profiles
from embedder.training.table import TrainingTable


def finished(run: Run, source: TrainingTable, weights: RowWeights) -> Run:
    """Return the run with its profiles, its joint map and its counts of people.

    `weights` gives each row of a batch its weight, or 0 if it is in none of the run's figures.
    """
    drawn = drawn_rows(source.sample, weights)
    sources = sources_of(run, drawn)
    run = with_profiles(run, source, weights, sources, drawn)
    run = with_calendar_names(run, drawn.table)
    run = with_joint_map(run, source, weights, sources, drawn)
    return with_people_counted(run, source, lambda batch: weights(batch) > 0)
