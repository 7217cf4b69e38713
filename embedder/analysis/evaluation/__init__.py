"""Tests whether embeddings help on a table, by cross-validating four encodings with four models."""

from embedder.analysis.evaluation.grid import evaluate
from embedder.analysis.evaluation.plan import EvaluationPlan
from embedder.analysis.evaluation.results import Evaluation

__all__ = ["Evaluation", "EvaluationPlan", "evaluate"]
