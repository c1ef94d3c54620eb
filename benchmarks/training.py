"""ADMM against the thesis's baselines, on all cores. The test split is only ever scored."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import command, print_table, timed
from sklearn.linear_model import RidgeClassifierCV
from torch import nn

import emitter
from emitter.data.resnet import resnet_features

Split = tuple[np.ndarray, np.ndarray]

# Chosen on a fifth of the training features, held out.
ITERATIONS = 8


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"


def _adam(train: Split, test: Split) -> tuple[float, float, float, float]:
    """20 epochs on the same network: standardised inputs, cross-entropy, batch 128, rate 1e-3."""
    torch.manual_seed(0)
    start = time.perf_counter()
    x, y = torch.tensor(train[0]), torch.tensor(train[1])
    mean, std = x.mean(0), x.std(0) + 1e-6
    x = (x - mean) / std
    network = nn.Sequential(nn.Linear(x.shape[1], 256), nn.ReLU(), nn.Linear(256, 10))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for _ in range(20):
        for batch in torch.randperm(len(x)).split(128):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
            optimiser.step()
    seconds = time.perf_counter() - start
    with torch.no_grad():
        labels, forward = timed(
            lambda: network((torch.tensor(test[0]) - mean) / std).argmax(1).numpy()
        )
        return (
            float((network(x).argmax(1) == y).float().mean()),
            np.mean(labels == test[1]),
            seconds,
            forward,
        )


def _thesis_rows(train: Split, test: Split) -> Iterator[list[Any]]:
    fitted, adam_score, adam_seconds, forward = _adam(train, test)
    yield ["Adam, 20 epochs", _percent(fitted), _percent(adam_score), adam_seconds, forward]
    ridge, seconds = timed(lambda: RidgeClassifierCV(np.logspace(0, 5, 6)).fit(*train))
    score, forward = timed(lambda: ridge.score(*test))
    yield [
        "ridge regression, by leave-one-out",
        _percent(ridge.score(*train)),
        _percent(score),
        seconds,
        forward,
    ]
    for schedule in ("paper", "default"):
        estimator = emitter.ADMMClassifier(256, ITERATIONS, schedule)
        _, seconds = timed(partial(estimator.fit, *train))
        score, forward = timed(partial(estimator.score, *test))
        name = f"ADMM, {schedule}, {ITERATIONS} iterations"
        yield [name, _percent(estimator.score(*train)), _percent(score), seconds, forward]


def thesis(_: Path) -> None:
    splits = [emitter.load_data(f"cifar10:{split}") for split in ("train", "test")]
    features, seconds = timed(lambda: [(np.array(resnet_features(d.x)), d.y) for d in splits])
    heads = ["method", "train %", "test %", "training s", "feed-forward s"]
    print_table(
        f"CIFAR-10 on ResNet-50 features ({seconds:.0f} s for features, which are cached)",
        heads,
        _thesis_rows(*features),
    )


def _pixel_rows() -> Iterator[list[Any]]:
    for engine in ("float", "csim"):
        result = emitter.train_admm("fashion-mnist:train", "fashion-mnist:test", engine=engine)
        seconds = [record["seconds"] for record in result.estimator.history_]
        yield [
            engine,
            _percent(result.train_accuracy),
            _percent(result.test_accuracy),
            seconds[0],
            float(np.median(np.diff(seconds))),
        ]


def _scale_rows(scratch: Path) -> Iterator[list[Any]]:
    data = emitter.load_data("fashion-mnist:train")
    for copies in (1, 10):
        np.save(scratch / "x.npy", np.tile(data.x, (copies, 1, 1)))
        np.save(scratch / "y.npy", np.tile(data.y, copies))
        words = ["admm", "--data", scratch, "--iterations", "3", "--out", scratch / "model"]
        yield [copies * len(data.y), *command(sys.executable, "-m", "emitter", *words)]


def admm(scratch: Path) -> None:
    heads = ["engine", "train %", "test %", "set-up and first iteration s", "later iterations s"]
    print_table("Fashion-MNIST pixels, 256 hidden units, 30 iterations", heads, _pixel_rows())
    print_table(
        "Three iterations from a mapped file",
        ["samples", "seconds", "peak MB"],
        _scale_rows(scratch),
    )
