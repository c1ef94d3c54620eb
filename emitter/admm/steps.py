"""The closed-form sub-steps of Taylor et al., "Training Neural Networks Without Gradients" (2016).

Samples are rows. Activations end in a column of ones, and weights in a row of biases.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from emitter.admm.arithmetic import Float
from emitter.admm.formats import COARSE_FRACTION
from emitter.admm.schedules import Schedule
from emitter.support.fixed import Array


def with_ones(x: Array) -> Array:
    return np.concatenate([x, np.ones((len(x), 1), x.dtype)], 1)


def rectify(z: Array) -> Array:
    return with_ones(np.maximum(z, 0))


def regularised(math: Float, gram: Array, ridge: Any) -> Any:
    """The Cholesky factor of gram + ridge × I."""
    gram = gram.copy()
    gram[np.diag_indices_from(gram)] += ridge
    return math.factor(gram)


def activation_gain(math: Float, weights: Array, damping: float) -> Array:
    """(WᵀW + γ/β I)⁻¹ Wᵀ, which only takes a solve of the size of the layer's output."""
    w = math.coarse(weights[:-1])
    gram, right, ridge = (math.sums(x, COARSE_FRACTION) for x in (w.T @ w, w.T, damping))
    return math.solve(regularised(math, gram, ridge), right)


def activation_update(math: Float, h: Array, gap: Array, gain: Array) -> Array:
    """The a that minimises γ‖a − h‖² + β‖z − aW‖², given the gap z − hW."""
    return math.value(h + math.value(math.value(gap) @ gain))


def relu_update(math: Float, a: Array, m: Array, schedule: Schedule) -> Array:
    """The z that minimises γ(a − relu(z))² + β(z − m)²: the better of two cases."""
    active = np.maximum(math.value(m + schedule.relu_pull * (a - m)), 0)
    active_cost = schedule.relu_weight * (a - active) ** 2 + (active - m) ** 2
    idle_cost = schedule.relu_weight * a**2 + np.maximum(m, 0) ** 2
    return np.where(active_cost <= idle_cost, active, np.minimum(m, 0))


def follow_update(a: Array, m: Array) -> Array:
    """`relu_update` as γ/β grows, for a z that stays on m's side of 0."""
    return np.where(m >= 0, np.maximum(a, 0), m)


def own_class(scores: Array, labels: Array) -> Array:
    return labels[:, None] == np.arange(scores.shape[1])


def margin_rounds(classes: int) -> int:
    """Steps of Newton's method in `margin_update`. Each leaves about half of the rivals behind."""
    return (classes - 1).bit_length()


def margin_update(math: Float, scores: Array, labels: Array) -> Array:
    """The scores nearest to these in which a sample's own class leads every other by 1.

    Its score rises by the sum of what its rivals must then give way.
    """
    own = own_class(scores, labels)
    score = scores[own][:, None]
    shortfall, rise = np.where(own, 0, scores + 1 - score), np.zeros_like(score)
    for _ in range(margin_rounds(scores.shape[1])):
        rivals = shortfall > rise
        sharing = 1 + rivals.sum(1, keepdims=True, dtype=scores.dtype)
        rise = math.value((shortfall * rivals).sum(1, keepdims=True) / sharing)
    raised = score + rise
    return math.value(np.where(own, raised, np.minimum(scores, raised - 1)))


def hinge_update(
    math: Float, m: Array, labels: Array, multiplier: Array | float, reach: float
) -> Array:
    """The z that minimises hinge(z) + λz + β(z − m)², where reach is 1 / 2β.

    The hinge is max(1 − z, 0) for a sample's own class, and max(z, 0) for the others.
    """
    centre = math.value(m - reach * multiplier)
    own = own_class(m, labels)
    return np.where(own, np.clip(1, centre, centre + reach), np.clip(0, centre - reach, centre))


def multiplier_update(math: Float, multiplier: Array, z: Array, m: Array, reach: float) -> Array:
    """λ + β(z − m)."""
    return math.value(multiplier + math.value(z - m) * (0.5 / reach))
