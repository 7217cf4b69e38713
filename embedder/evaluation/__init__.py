"""Do embeddings help here? Four encodings by four models, on rows that none of them has seen."""

from embedder.evaluation.grid import evaluate
from embedder.evaluation.plan import Plan
from embedder.evaluation.results import Evaluation

__all__ = ["Evaluation", "Plan", "evaluate"]
