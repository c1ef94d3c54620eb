"""Each closed form against brute force, and the integer solves against LAPACK."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from emitter.admm import cholesky, ridges, steps
from emitter.admm.arithmetic import Fixed, Float
from emitter.admm.formats import SolverError, Status
from emitter.admm.schedules import SCHEDULES

GRID = np.linspace(-12, 12, 48001)
values = st.integers(-4096, 4096).map(lambda n: n / 1024)
maths = pytest.mark.parametrize("math", [Float(), Fixed()], ids=["float", "fixed"])


@maths
@given(a=values, m=values)
def test_relu_update(math, a, m):
    schedule = SCHEDULES["paper"]

    def cost(z):
        return schedule.relu_weight * (a - np.maximum(z, 0)) ** 2 + (z - m) ** 2

    assert (
        cost(steps.relu_update(math, np.array([a]), np.array([m]), schedule))
        <= cost(GRID).min() + 1e-4
    )


@given(a=values, m=values)
def test_follow_update(a, m):
    side = GRID[(GRID >= 0) == (m >= 0)]
    best = side[np.argmin(1e6 * (a - np.maximum(side, 0)) ** 2 + (side - m) ** 2)]
    assert steps.follow_update(np.array(a), np.array(m)) == pytest.approx(best, abs=1e-3)


@maths
@given(m=values, multiplier=values, beta=st.sampled_from([0.5, 1, 4]), label=st.integers(0, 1))
def test_hinge_update(math, m, multiplier, beta, label):
    def cost(z):
        return np.maximum(1 - z if label == 0 else z, 0) + multiplier * z + beta * (z - m) ** 2

    z = steps.hinge_update(math, np.array([[m]]), np.array([label]), multiplier, 0.5 / beta)
    assert cost(z) <= cost(GRID).min() + 1e-4


@maths
@given(scores=st.lists(values, min_size=2, max_size=6))
def test_margin_update(math, scores):
    scores = np.array(scores)
    z = steps.margin_update(math, scores[None], np.array([0]))[0]
    costs = (GRID - scores[0]) ** 2 + (np.maximum(scores[1:, None] + 1 - GRID, 0) ** 2).sum(0)
    assert (z[0] - z[1:] >= 1 - 1e-9).all()
    assert np.sum((z - scores) ** 2) <= 1.02 * costs.min() + 1e-4


@maths
@pytest.mark.parametrize("ridge", [0.5, 40])
def test_a_ridges_score_is_generalised_cross_validation(math, ridge):
    rng = np.random.default_rng(0)
    a = steps.with_ones(math.value(rng.normal(size=(100, 20))))
    y = np.eye(3)[a[:, :3].argmax(1)]
    hat = a @ np.linalg.solve(a.T @ a + ridge * np.eye(21), a.T)
    wanted = np.sum((y - hat @ y) ** 2) / (100 - ridges.INFLATION * np.trace(hat)) ** 2
    got = ridges.score(math, math.sums(a.T @ a), math.sums(a.T @ y), 100, math.sums(ridge))
    misfit, freedom = (
        got.misfit / 2**ridges.MISFIT_FRACTION,
        got.freedom / 2**ridges.FREEDOM_FRACTION,
    )
    assert misfit / freedom**2 / 128 == pytest.approx(wanted, rel=1e-3)


@maths
def test_multiplier_update(math):
    assert (
        steps.multiplier_update(math, np.array([0.5]), np.array([2.0]), np.array([1.25]), 0.25) == 2
    )


@maths
@pytest.mark.parametrize("damping", [0.125, 10])
def test_activation_update(math, damping):
    rng = np.random.default_rng(0)
    weights, h, z = rng.normal(size=(7, 3)), math.value(rng.random((1, 6))), rng.normal(size=3)

    def cost(a):
        return damping * np.sum((a - h) ** 2) + np.sum((z - np.r_[a, 1] @ weights) ** 2)

    gain = steps.activation_gain(math, weights, damping)
    a = steps.activation_update(math, h, z - steps.with_ones(h) @ weights, gain)
    np.testing.assert_allclose(a[0], minimize(cost, np.zeros(6)).x, atol=3e-3)


@maths
def test_weight_update(math):
    rng = np.random.default_rng(0)
    a, z = math.value(rng.normal(size=(40, 5))), math.value(rng.normal(size=(40, 1)))
    weights = math.solve(
        steps.regularised(math, math.sums(a.T @ a), math.sums(3)), math.sums(a.T @ z)
    )
    best = minimize(lambda w: np.sum((z[:, 0] - a @ w) ** 2) + 3 * w @ w, np.zeros(5)).x
    np.testing.assert_allclose(weights[:, 0], best, atol=1e-4)


def test_failures_are_statuses():
    with pytest.raises(SolverError) as singular:
        cholesky.factor(np.ones((2, 2), np.int64))
    with pytest.raises(SolverError) as large:
        cholesky.solve(cholesky.factor(np.eye(2, dtype=np.int64)), np.full((2, 1), 100))
    assert (singular.value.status, large.value.status) == (Status.PIVOT, Status.OVERFLOW)
