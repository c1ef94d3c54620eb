"""A device learns classes that its backbone never saw, entirely in emitted C++.

The backbone was trained on clothes. Its kernel makes features of handwritten digits, the solver
kernel trains a head on them, and the inference kernel, built before any training, loads that head.

    python examples/retrain_on_device.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

import emitter


def main(out: Path) -> tuple[float, float]:
    digits = load_digits()
    images = np.pad(zoom(digits.images, (1, 3, 3), order=1) * 15.9, ((0, 0), (2, 2), (2, 2)))
    x, y = images.astype(np.uint8), digits.target
    train, test = slice(1200), slice(1200, None)

    # At the desk: three kernels. The data sets only the sizes and the scaling of the features.
    emitter.emit_admm((x[train], y[train]), out / "solver", hidden=64, features="reactxgb-compact")
    untrained = out / "solver/model.hlsm"
    emitter.emit(untrained, out / "features", head="none")
    emitter.emit(untrained, out / "inference")
    classifier = emitter.Simulation(out / "inference")
    before = np.mean(classifier.run(x[test])[:, -1] == y[test])

    # On the device: no compiler, and no arithmetic outside the kernels.
    features = emitter.Simulation(out / "features").run(x[train])
    weights = emitter.SolverSimulation(out / "solver").train(features, y[train], iterations=10)
    after = np.mean(classifier.run(x[test], weights)[:, -1] == y[test])
    return float(before), float(after)


if __name__ == "__main__":
    before, after = main(Path(sys.argv[1]))
    print(f"accuracy on unseen digits: {before:.1%} before training, {after:.1%} after")
