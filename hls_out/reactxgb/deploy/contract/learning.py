"""The host's part in a device that learns. A driver or the simulation supplies the kernels."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import heads
from .errors import DataError
from .heads import Formats, Head
from .scaling import Affine, standardising

if TYPE_CHECKING:
    from collections.abc import Iterator

    from emitter.support.fixed import Array

    from .encoding import Encoding

# In a learner's deploy/.
FACTS, BACKBONE = "learner.json", "backbone.hlsm"
ITERATIONS = 30

L = TypeVar("L", bound="Learning")


def classes_of(labels: Any) -> tuple[tuple[Any, ...], Array]:
    """The sorted classes among any text or numbers, and each sample's index among them."""
    cells = np.array(labels, object)
    cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
    if cells.ndim != 1:
        raise DataError(f"must be one class a sample, not an array of shape {cells.shape}")
    values = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    values = [value.decode() if isinstance(value, bytes) else value for value in values]
    for row, value in enumerate(values):
        if not isinstance(value, (str, int, float)) or value != value:
            raise DataError(f"must be text or numbers, but that of sample {row} is {value!r}")
    if np.array(values).tolist() != values:  # mixed, or more digits than NumPy holds
        values = list(map(str, values))
    classes, indices = np.unique(values, return_inverse=True)
    if len(classes) < 2:
        held = f"only one class, {classes[0]}" if values else "nothing"
        raise DataError(f"hold {held}: training needs two or more")
    return tuple(classes.tolist()), indices


class Learning(ABC):
    """Learns a head for a fixed backbone, and answers with it. `head` is None until then.

    For each sample the inference kernel sends the backbone's features, and then a score for each
    class that it has room for. The solver trains on those features, once scaled.
    """

    refusal: type[ValueError] = ValueError

    def __init__(self, deploy: Path, encoding: Encoding) -> None:
        facts = json.loads((deploy / FACTS).read_text())
        self.head: Head | None = None
        self.sizes: list[int] = facts["sizes"]  # features, hidden layers, and the most classes
        self._formats, self._feature_range = Formats(**facts["formats"]), facts["feature_range"]
        self._backbone, self._encoding = deploy / BACKBONE, encoding

    @abstractmethod
    def run_encoded(self, rows: Array) -> Array:
        """The inference kernel's output, for rows as they go on its input port."""

    @abstractmethod
    def _load(self, words: Array) -> None:
        """Give the inference kernel a new scaling and new weights."""

    @abstractmethod
    def _solve(self, rows: Array, indices: Array, iterations: int, classes: int) -> Array:
        """The solver's weights after training on scaled `rows`."""

    @contextmanager
    def _naming(self, name: Any) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            raise self.refusal(f"{name} {error}") from None

    def _encode(self, images: Any) -> Array:
        with self._naming("the data"):
            return self._encoding.encode(images)

    def _room_for(self, classes: tuple[Any, ...]) -> None:
        if len(classes) > self.sizes[-1]:
            raise self.refusal(
                f"there are {len(classes)} classes, but this learner has room for "
                f"{self.sizes[-1]}: emit it with --max-classes {len(classes)}"
            )

    def _classes(self, labels: Any) -> tuple[tuple[Any, ...], Array]:
        with self._naming("the labels"):
            classes, indices = classes_of(labels)
        self._room_for(classes)
        return classes, indices

    def _adopt(self: L, head: Head) -> L:
        self._load(head.words(self.sizes[-1]))
        self.head = head
        return self

    def _learned(self) -> Head:
        if self.head is None:
            raise self.refusal("this learner has learned nothing yet: call fit or load first")
        return self.head

    @property
    def classes(self) -> tuple[Any, ...]:
        """In the order of the columns of `margins` and `predict_proba`."""
        return self._learned().classes

    def features(self, images: Any) -> Array:
        """The backbone's integer features, one row a sample. No training changes them."""
        return self.run_encoded(self._encode(images))[:, : self.sizes[0]].astype(np.int32)

    def fit(self: L, images: Any, labels: Any, iterations: int = ITERATIONS) -> L:
        """Learn these classes, in place of any earlier ones. If it fails, the earlier ones stay."""
        self._classes(labels)  # refuses before the long part
        return self.fit_features(self.features(images), labels, iterations)

    def fit_features(self: L, features: Any, labels: Any, iterations: int = ITERATIONS) -> L:
        """The same from rows of `features`, which can be gathered over time in place of images."""
        (classes, indices), rows = self._classes(labels), np.asarray(features)
        if rows.dtype.kind not in "iu" or rows.shape[1:] != (self.sizes[0],):
            raise self.refusal(
                f"features are rows of {self.sizes[0]} integers, not {rows.dtype} {rows.shape}"
            )
        if len(rows) != len(indices):
            raise self.refusal(f"there are {len(rows)} samples but {len(indices)} labels")
        low, high = self._feature_range
        if rows.min() < low or rows.max() > high:
            raise self.refusal(f"these features are not the backbone's, which are {low} to {high}")
        if not isinstance(iterations, (int, np.integer)) or not 1 <= iterations < 2**31:
            raise self.refusal(f"iterations must be a count of at least 1, not {iterations!r}")
        centre, gain = standardising(rows.__getitem__, len(rows), for_integers=True)
        scaling = Affine.of(centre, gain, self._formats.value_fraction)
        scaled = scaling.apply(rows, self._formats.sample_type)
        words = self._solve(scaled, indices, iterations, len(classes))
        *hidden, last = heads.layers_in(words, self.sizes)
        layers, logits = [*hidden, last[: len(classes)]], heads.logit_scale(len(classes))
        return self._adopt(Head(classes, scaling, layers, self._formats, logits))

    def margins(self, images: Any) -> Array:
        """Each sample's logit for each of `classes`."""
        head, start = self._learned(), self.sizes[0]
        scores = self.run_encoded(self._encode(images))[:, start : start + len(head.classes)]
        return scores * head.decoding.step

    def predict(self, images: Any) -> Array:
        """Each sample's class."""
        return self._learned().decoding.predictions(self.margins(images))

    def predict_proba(self, images: Any) -> Array:
        return self._learned().decoding.probabilities(self.margins(images))

    def save(self, path: str | Path) -> None:
        """Write the whole model, backbone included, to a file that `load` or hls-emitter opens."""
        with self._naming(path):
            heads.write(Path(path), self._learned(), self._backbone.read_bytes())

    def load(self: L, path: str | Path) -> L:
        """Take up what this learner saved, or any with the same backbone and hidden layers."""
        with self._naming(path):
            head, backbone = heads.read(Path(path))
            if backbone != self._backbone.read_bytes():
                raise DataError("was learned on another backbone")
            if head.sizes[:-1] != self.sizes[:-1]:
                raise DataError(f"has hidden layers of {head.sizes[1:-1]}, not {self.sizes[1:-1]}")
            if head.formats != self._formats:
                raise DataError("was learned in another version's fixed point")
        self._room_for(head.classes)
        return self._adopt(head)
