"""The features of an earlier stage, which a backbone offers to new heads."""

from functools import partial

import numpy as np
from networks import images, residual_graph

from emitter.ir import graph, real, reference
from emitter.ir.contract import Encoding
from emitter.passes.assembly import scores_of
from emitter.passes.lowering import Lowering
from emitter.passes.transfer import with_earlier_stage

X = images(16, 7, 6, 1)


def backbones(blocks):
    lowering = Lowering(residual_graph((7, 6, 1), 8, blocks, 0), Encoding((7, 6, 1), "uint8"), X)
    own = lowering.model(20, "small", scores_of((0, 1, 2))).backbone
    return own, with_earlier_stage(own, partial(lowering.features, 20, None))


def test_the_averages_of_the_stage_before_the_last_follow_the_features():
    own, wider = backbones([(3, 1, 1), (3, 2, 2), (3, 1, 1)])
    rows = X.reshape(len(X), -1)
    values = reference.run(wider.node, rows)
    np.testing.assert_array_equal(values[:, :16], reference.run(own.node, rows))
    assert len(graph.ordered(wider.node)) == len(graph.ordered(own.node)) + 4

    stage = {op.name: x for op, x in graph.trace(graph.ordered(own.real), X)}["block0"]
    quarters = [q.mean((1, 2)) for half in np.split(stage, [4], 1) for q in np.split(half, 2, 2)]
    for averages in ((values * wider.step)[:, 16:], real.run(wider.real, X)[:, 16:]):
        np.testing.assert_allclose(averages, np.hstack(quarters), atol=1e-3)


def test_a_backbone_of_one_stage_stays_as_it_is():
    own, wider = backbones([(3, 1, 1)])
    assert wider is own
