"""Do embeddings help here? Four encodings by four models, on rows that none of them has seen."""

from embedder.analysis.evaluation.grid import evaluate
from embedder.analysis.evaluation.plan import EvaluationPlan
from embedder.analysis.evaluation.results import Evaluation

__all__ = ["Evaluation", "EvaluationPlan", "evaluate"]
