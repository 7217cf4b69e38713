import pytest
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from embedder import EntityEmbedder

pytestmark = pytest.mark.filterwarnings("ignore:No column was embedded", "ignore:.*neutral")

# The checks feed numbers, which the default passes through. The second estimator trains on each.
TINY = {"epochs": 1, "members": 1, "layers": (4,), "batch_size": 4, "widths": {"x0": 2}}
ESTIMATORS = [EntityEmbedder(), EntityEmbedder([0], task="regression", **TINY)]


def expected_failures(estimator):
    reason = "Batches and held-out rows are drawn at random, so repeats give other vectors."
    return (
        {"check_sample_weight_equivalence_on_dense_data": reason} if estimator.categorical else {}
    )


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform,
    ],
)
def test_the_checks_of_names_and_containers(check):
    check("EntityEmbedder", ESTIMATORS[1])
