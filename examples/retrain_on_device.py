"""A device learns classes that its backbone never saw, and then others, with one bitstream.

The backbone was trained on clothes. Here the emitted C++ stands in for the board, where
`from driver import Learner` gives an object with the same methods.

    python examples/retrain_on_device.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

import emitter


def digits(each: int = 50):
    """scikit-learn's, as 28×28 pixels: so many of each to learn from, and the rest."""
    x, y = load_digits(return_X_y=True)
    large = zoom(x.reshape(-1, 8, 8), (1, 3, 3), order=1) * 15.9
    images = np.pad(large, ((0, 0), (2, 2), (2, 2))).astype(np.uint8)
    seen, rng = np.zeros(len(y), bool), np.random.default_rng(0)
    for digit in range(10):
        seen[rng.choice(np.flatnonzero(y == digit), each, replace=False)] = True
    return (images[seen], y[seen]), (images[~seen], y[~seen])


def main(out: Path) -> dict[str, float]:
    (x, y), (unseen, truth) = digits()

    # At the desk, once.
    emitter.emit_learner("reactxgb-compact", (x, y), out / "learner", hidden=64, board="kv260")

    # On the device, with no compiler.
    learner = emitter.LearnerSimulation(out / "learner")
    scores = {"ten digits": np.mean(learner.fit(x, y, iterations=10).predict(unseen) == truth)}
    learner.save(out / "digits.hlsm")
    parity = np.array(["even", "odd"])
    answers = learner.fit(x, parity[y % 2], iterations=10).predict(unseen)
    scores["even or odd"] = np.mean(answers == parity[truth % 2])

    # At the desk again, what it saved is a model like any other.
    scores["the saved digits"] = np.mean(emitter.predict(out / "digits.hlsm", unseen) == truth)
    return scores


if __name__ == "__main__":
    for task, score in main(Path(sys.argv[1])).items():
        print(f"{task}: {score:.1%}")
