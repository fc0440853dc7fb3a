import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm

from genohmm.signal.regression import fit_logistic


def test_one_binary_feature_gives_the_log_odds_ratio_and_woolfs_error():
    counts = np.array([30, 10, 15, 25])
    fit = fit_logistic(np.repeat([0, 0, 1, 1], counts)[:, None], np.repeat([0, 1, 0, 1], counts))
    error = np.sqrt((1 / counts).sum())
    assert fit.intercept == pytest.approx(np.log(1 / 3), rel=1e-5)
    assert fit.coefficients == pytest.approx([np.log(5)], rel=1e-5)
    assert fit.standard_errors == pytest.approx([error], rel=1e-4)
    assert fit.p_values == pytest.approx([2 * norm.sf(np.log(5) / error)], rel=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ridge_matches_a_general_optimiser(dtype):
    random = np.random.default_rng(1)
    x = random.normal(5, [1, 3, 0.2], (5000, 3))
    y = random.random(5000) < expit((x - 5) @ [1, -0.5, 2] + 1)
    ridge = np.array([10, 300, 20])

    def loss(w):
        odds = x @ w[1:] + w[0]
        return np.logaddexp(0, odds).sum() - odds[y].sum() + ridge @ w[1:] ** 2 / 2

    fit = fit_logistic(x.astype(dtype), y, ridge)
    assert [fit.intercept, *fit.coefficients] == pytest.approx(minimize(loss, [0] * 4).x, rel=1e-3)


def test_separable_repeated_and_constant_columns_stay_finite():
    x = np.arange(20.0)
    features = np.column_stack([x, x, np.ones(20)])
    fit = fit_logistic(features, x > 9)
    assert np.isfinite(fit.z_values).all()
    assert ((fit.log_odds(features) > 0) == (x > 9)).all()
