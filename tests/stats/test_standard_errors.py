"""Standard errors and test statistics agree with statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse, stats

from embedder.stats import significance
from embedder.stats.standard_errors import clustered_dispersion, group_errors, t_of_mean
from embedder.training.diagnostics.glm import Design, Scale, fit_irls

N_CLUSTERS, SIZE = 24, 10


@pytest.fixture
def rows():
    rng, clusters = np.random.default_rng(0), np.arange(N_CLUSTERS).repeat(SIZE)
    frame = pd.DataFrame({"cluster": clusters, "group": clusters % 3, "one": 1.0})
    luck = rng.normal(0, 0.4, N_CLUSTERS)[clusters]
    frame = frame.assign(x=rng.normal(size=len(frame)), w=rng.uniform(0.5, 3, len(frame)))
    frame["y"] = 0.3 * frame["group"] + luck + rng.normal(0, 0.5, len(frame))
    frame["count"] = rng.poisson(frame["w"] * np.exp(1 + 0.2 * frame["x"] + luck))
    frame["yes"] = 1 * (frame["y"] + 0.3 * frame["x"] > 0.3)
    return frame


@pytest.mark.parametrize("weights", ["one", "w"])
def test_the_sandwich_of_rows_is_hc2(rows, weights):
    ours = group_errors(rows["group"].to_numpy(), 3, rows["y"].to_numpy(), rows[weights].to_numpy())
    theirs = smf.wls("y ~ 0 + C(group)", rows, weights=rows[weights]).fit(cov_type="HC2")
    assert ours.sandwich == pytest.approx(theirs.bse.to_numpy())
    assert ours.freedom == theirs.df_resid
    assert ours.errors == pytest.approx(ours.sandwich, rel=0.05)


def test_the_sandwich_of_clusters(rows):
    groups, values, clusters = (rows[name].to_numpy() for name in ("group", "y", "cluster"))
    ours = group_errors(groups, 3, values, np.ones(len(rows)), clusters)
    theirs = smf.ols("y ~ 0 + C(group)", rows).fit(
        cov_type="cluster", cov_kwds={"groups": clusters, "use_correction": False}
    )
    assert ours.sandwich == pytest.approx(theirs.bse.to_numpy() * np.sqrt(8 / 7))
    assert ours.n_clusters.tolist() == [8, 8, 8] and ours.freedom == 21


def test_a_group_of_one_cluster_borrows_the_others_variance(rows):
    groups = np.minimum(rows["cluster"], 1).to_numpy()
    ours = group_errors(
        groups, 2, rows["y"].to_numpy(), np.ones(len(rows)), rows["cluster"].to_numpy()
    )
    assert ours.errors[0] == pytest.approx(rows.groupby("cluster")["y"].mean()[1:].std())


def test_the_t_test_of_a_mean(rows):
    values, clusters = rows["y"].to_numpy(), rows["cluster"].to_numpy()
    assert t_of_mean(values)[0] == pytest.approx(stats.ttest_1samp(values, 0).statistic)
    theirs = smf.ols("y ~ 1", rows).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    t, freedom = t_of_mean(values, clusters)
    assert (t, freedom) == pytest.approx((theirs.tvalues.iloc[0], N_CLUSTERS - 1))
    assert stats.norm.sf(significance.z_of_t(t, freedom)) == pytest.approx(stats.t.sf(t, freedom))


def wald(rows, design, values, weights, scale, tested, *, is_constant):
    matrix = sparse.csr_array(design)
    fit = fit_irls(Design(matrix, {}, {}), np.asarray(values, float), weights, scale, len(rows))
    inverse, effects = np.linalg.inv(fit.products), fit.coefficients[tested]
    dispersion, freedom = clustered_dispersion(
        matrix,
        inverse,
        tested,
        *scale.terms(fit.values, fit.means, weights),
        rows["cluster"].to_numpy(),
        is_constant=is_constant,
    )
    return effects @ np.linalg.solve(inverse[np.ix_(tested, tested)], effects) / dispersion, freedom


@pytest.mark.parametrize(
    ("target", "weights", "scale", "options"),
    [
        ("y", "one", Scale("identity"), lambda rows: {}),
        ("y", "w", Scale("identity"), lambda rows: {"var_weights": rows["w"]}),
        ("yes", "one", Scale("logit"), lambda rows: {"family": sm.families.Binomial()}),
        (
            "count",
            "w",
            Scale("log", 1.0),
            lambda rows: {"family": sm.families.Poisson(), "exposure": rows["w"]},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_the_clustered_wald_statistic(rows, target, weights, scale, options):
    design = rows[["one", "x"]].to_numpy()
    theirs = sm.GLM(rows[target], design, **options(rows)).fit(
        cov_type="cluster", cov_kwds={"groups": rows["cluster"], "use_correction": False}
    )
    values = rows["count"] / rows["w"] if target == "count" else rows[target]
    statistic, _ = wald(
        rows, design, values, rows[weights].to_numpy(), scale, np.array([1]), is_constant=False
    )
    # The fit has a slight ridge, and stops within a tenth of a standard error.
    assert statistic * N_CLUSTERS / (N_CLUSTERS - 1) == pytest.approx(
        theirs.tvalues.iloc[1] ** 2, rel=0.03
    )


def test_a_fact_about_clusters_gets_the_anova_of_their_means(rows):
    design = np.column_stack([rows["one"], rows["group"] == 1, rows["group"] == 2])
    statistic, freedom = wald(
        rows,
        design,
        rows["y"],
        np.ones(len(rows)),
        Scale("identity"),
        np.array([1, 2]),
        is_constant=True,
    )
    theirs = smf.ols("y ~ C(group)", rows.groupby("cluster").mean()).fit()
    assert (statistic / 2, freedom) == pytest.approx((theirs.fvalue, theirs.df_resid), rel=0.01)
    z = significance.z_of_wald(statistic, 2, freedom)
    assert stats.norm.sf(z) == pytest.approx(theirs.f_pvalue, rel=0.05)
