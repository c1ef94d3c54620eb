"""Every kernel, at every folding, equals the reference in all three builds."""

from functools import reduce

import numpy as np
import pytest
import xgboost
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from networks import images, model_of, residual_model, window

import emitter
from emitter import kernels
from emitter.hardware.boards import Target, find_board
from emitter.hardware.design import Design
from emitter.hardware.pipeline import Pipeline
from emitter.hls.kernel import Folding
from emitter.ir import graph, reference
from emitter.ir.nodes import Node
from emitter.ir.windows import Axis, Window
from emitter.project import folder
from emitter.project.inference import render_project
from emitter.project.stimuli import stimuli
from emitter.simulation.inference import Simulation


@pytest.fixture(autouse=True)
def warnings_are_errors(monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "-Werror")


def check(model, foldings, path, builds=("sanitize",)):
    """Exact at every layer, free of deadlock, and as many cycles as the model says.

    The rate holds with every pipeline four stages deeper than estimated.
    """
    pipeline = Pipeline(model, foldings)
    design = Design(pipeline, Target.of(find_board("u250"), None))
    folder.write(path, *render_project(model, design, stimuli(model, None)[:6]), force=True)
    for build in builds:
        assert emitter.verify(path, build=build).failure is None
    assert all(
        node.cycles(f) == max(k.steps for k in node.kernels(f)) for node, f in foldings.items()
    )
    simulation, timing, last = (
        Simulation(path, builds[0]),
        design.timing,
        pipeline.sink.process.name,
    )
    few, more = simulation.cycles(3, deeper=4), simulation.cycles(23, deeper=4)
    assert all(few[p.name][0] == 3 * p.cycles for p in pipeline.processes if p.cycles)
    if not pipeline.loaded:  # loading comes before the first frame
        assert more[last][1] <= 22 * timing.interval + timing.latency + 4 * len(pipeline.processes)
        assert simulation.cycles(1)[last][1] <= timing.latency + len(pipeline.processes)
    assert more[last][1] - few[last][1] <= 20 * timing.interval * 1.05


def plain(node):
    """The first folding that takes a pixel at a time."""
    return next(iter(node.foldings()))


def random_foldings(model, rng):
    chosen, beats = {}, {}
    for node in model.nodes:
        options = list(node.foldings()) if node.inputs else [plain(node)]
        for index in rng.permutation(len(options)):
            made = node.kernels(options[index])
            ports = [p for kernel in made for p in kernel.reads.values() if p.source is not None]
            runs = all(p.beat.run == beats[node.inputs[p.source]].run for p in ports)
            if runs and options[index].memory != "wires" and all(k.within_limits for k in made):
                chosen[node], beats[node] = options[index], made[-1].out and made[-1].out.beat
                break
    return chosen


blocks = st.tuples(st.sampled_from([1, 3, 5]), st.sampled_from([1, 2]), st.sampled_from([1, 2]))


@settings(max_examples=6, phases=[Phase.generate])
@given(
    shape=st.tuples(st.integers(1, 9), st.integers(2, 9), st.integers(1, 3)),
    width=st.sampled_from([6, 3, 20, 37, 70]),
    blocks=st.lists(blocks, min_size=1, max_size=2),
    precision=st.sampled_from([14, 8, 28]),
    seed=st.integers(0, 1000),
)
def test_random_networks_at_random_foldings(tmp_path, shape, width, blocks, precision, seed):
    model = residual_model(shape, width, blocks, seed, precision)
    check(model, random_foldings(model, np.random.default_rng(seed)), tmp_path)


def every_folding_side_by_side(make, keep=lambda folding: True):
    """One design that holds a copy of a layer for each of its foldings."""
    chosen = {make(f"copy{i}"): f for i, f in enumerate(make("probe").foldings()) if keep(f)}
    joined, *others = chosen
    for index, copy in enumerate(others):
        joined = kernels.Concat(f"join{index}", (joined, copy))
    model = model_of(joined)
    return model, {node: chosen.get(node, plain(node)) for node in model.nodes}


def test_every_folding_of_a_binary_convolution(tmp_path):
    rng, source = np.random.default_rng(0), kernels.Source("input", (), (4, 3, 70), "uint8")
    signs = kernels.Sign("signs", (source,), rng.integers(60, 200, 70), rng.random(70) < 0.5)
    weights = rng.random((2, 3, 3, 70)) < 0.5

    def make(name):
        return kernels.Conv(name, (signs,), window((4, 3), 3, 2, 1), weights, np.zeros(2, int))

    check(*every_folding_side_by_side(make, lambda f: f.memory == "auto"), tmp_path, ("native",))


def test_every_folding_of_an_integer_convolution(tmp_path):
    rng, source = np.random.default_rng(0), kernels.Source("input", (), (5, 4, 2), "int8")
    weights, bias = rng.integers(-128, 128, (3, 2, 2, 2)), rng.integers(-999, 999, 3)

    def make(name):
        return kernels.Conv(name, (source,), window((5, 4), 2, 3, 1), weights, bias, 4)

    check(*every_folding_side_by_side(make, lambda f: f.memory == "auto"), tmp_path)


def test_every_folding_of_the_leading_channels(tmp_path):
    source = kernels.Source("input", (), (2, 1, 10), "int8")
    check(*every_folding_side_by_side(lambda name: kernels.Leading(name, (source,), 4)), tmp_path)


def test_every_folding_of_a_loaded_layer(tmp_path):
    rng, source = np.random.default_rng(0), kernels.Source("input", (), (1, 1, 5), "int8")
    weights, bias = rng.integers(-128, 128, (3, 1, 1, 5)), rng.integers(-999, 999, 3)

    def make(name):
        return kernels.Conv(name, (source,), window((1, 1), 1, 1, 0), weights, bias, 4, 11)

    check(*every_folding_side_by_side(make, lambda f: f.memory == "auto"), tmp_path)
    assert (tmp_path / "src/top.cpp").read_text().count("mode=m_axi") == 1


@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 1000))
def test_windows_of_every_shape(tmp_path, seed):
    """Kernels, strides and padding that differ by axis, with both line buffers and both pools."""
    rng = np.random.default_rng(seed)
    source = kernels.Source("input", (), (*rng.integers(1, 8, 2).tolist(), 3), "int8")
    signs = kernels.Sign("signs", (source,), rng.integers(-50, 50, 3), rng.random(3) < 0.5)

    def axis(size):
        kernel, stride = rng.integers(1, 5, 2).tolist()
        before = int(rng.integers(kernel)) * int(rng.random() < 0.6)
        outputs = int(rng.integers(-(-(size + before) // stride))) + 1
        return Axis(
            size,
            kernel,
            kernel if rng.random() < 0.3 and outputs <= -(-(size + before) // kernel) else stride,
            before,
            outputs,
        )

    def layer(index):
        own, name = Window(axis(source.shape[0]), axis(source.shape[1])), f"layer{index}"
        shape, kind = (2, own.rows.kernel, own.columns.kernel, 3), index % 4
        if kind == 0:
            return kernels.Conv(name, (signs,), own, rng.random(shape) < 0.5, np.zeros(2, int))
        if kind == 1:
            return kernels.Conv(name, (source,), own, rng.integers(-4, 4, shape), np.ones(2, int))
        gains = (rng.integers(1, 2 * kind - 2, a.outputs) for a in (own.rows, own.columns))
        return kernels.Pool(name, (source,), own, kind == 2, *gains)

    ends = [kernels.Flatten(f"flat{index}", (layer(index),)) for index in range(12)]
    model = model_of(reduce(lambda a, b: kernels.Concat(f"join_{b.name}", (a, b)), ends))
    check(model, random_foldings(model, rng), tmp_path)


def test_weights_from_uram_and_ddr(tmp_path):
    model = residual_model((3, 3, 1), 64, [(3, 1, 1), (3, 2, 1), (1, 1, 2), (1, 1, 1)])
    foldings = {node: plain(node) for node in model.nodes}
    first, second, _, fourth = (node for node in model.find(kernels.Conv) if node.operand.binary)
    foldings[first] = Folding(4, 64, 3, "uram")
    foldings[second] = foldings[fourth] = Folding(1, 64, 1, "ddr")
    check(model, foldings, tmp_path)
    assert emitter.lint(tmp_path) == []


def test_signed_weights_share_a_ddr_word(tmp_path):
    rng, source = np.random.default_rng(0), kernels.Source("input", (), (1, 1, 64), "int16")
    weights = rng.integers(-200, 200, (48, 1, 1, 64))
    conv = kernels.Conv("dense", (source,), window((1, 1), 1, 1, 0), weights, np.zeros(48, int))
    model = model_of(conv)
    check(
        model,
        {n: Folding(3, 2, 1, "ddr") if n is conv else plain(n) for n in model.nodes},
        tmp_path,
    )


def model_with_every_kernel():
    """A backbone's scores and a max-pooled branch, under trees."""
    from emitter.formats.xgboost.boosters import Saved
    from emitter.ir.model import Features

    small = residual_model((5, 4, 3), 6, [(3, 2, 2)])
    scores, ones = small.output.inputs[0].inputs[0], np.ones(2, int)
    pooled = kernels.Pool("largest", (small.nodes[0],), window((5, 4), 3, 3, 1), True, ones, ones)
    two = kernels.Leading("two", (pooled,), 2)
    flat = kernels.Flatten("flat", (two,))
    gains = np.arange(flat.tensor.size) << 24
    scaled = kernels.Rescale("scaled", (flat,), gains, -200 * gains, 17, "int16")
    both = kernels.Concat("both", (scores, scaled))
    features = Features(both, 1, small.real, small.encoding)
    values = reference.run(both, images(200, 5, 4, 3))
    booster = xgboost.train(
        {"objective": "multi:softprob", "num_class": 3, "max_depth": 3},
        xgboost.DMatrix(values, np.arange(200) % 3),
        2,
    )
    return Saved.of(booster).as_head(features, "everything")


def test_every_kernel_builds_both_ways(tmp_path):
    model = model_with_every_kernel()
    assert {type(node) for node in model.nodes} == set(Node.__subclasses__())
    check(model, random_foldings(model, np.random.default_rng(1)), tmp_path, ("native", "ap_int"))
    assert emitter.lint(tmp_path) == []


@settings(max_examples=25)
@given(blocks=st.lists(blocks, max_size=3), precision=st.integers(4, 28), seed=st.integers(0, 1000))
def test_no_input_leaves_a_proven_range(blocks, precision, seed):
    model = residual_model((5, 6, 2), 4, blocks, seed, precision)
    extremes = images(30, 5, 6, 2, seed=seed) // 128 * 255
    for node, values in graph.trace(
        model.nodes, np.concatenate([extremes, 0 * extremes, 0 * extremes + 255])
    ):
        assert (node.tensor.low <= values).all() and (values <= node.tensor.high).all(), node.name


def test_weights_that_only_meet_padding_are_dropped():
    model = residual_model((2, 1, 1), 4, [(5, 1, 1)])
    (conv,) = (node for node in model.find(kernels.Conv) if node.operand.binary)
    assert conv.weights.shape == (4, 3, 1, 4)
