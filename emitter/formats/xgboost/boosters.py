"""Models from XGBoost 1.0 to 3.5, which answer as the object or file given does."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from emitter.formats.xgboost.categories import category_names
from emitter.formats.xgboost.document import Document
from emitter.formats.xgboost.forest import read_trees
from emitter.formats.xgboost.owners import Owner
from emitter.ir import real
from emitter.ir.contract import Encoding
from emitter.ir.model import Features, Model
from emitter.ir.trees import Trees
from emitter.passes.assembly import assemble, port
from emitter.passes.trees import lower_trees
from emitter.support.errors import EmitterError

log = logging.getLogger(__name__)

INPUT_TYPES = ("float32", "uint8", "int8", "uint16", "int16")


def read(source: Any, inputs: str | None = None) -> Model:
    """The model of a file, a `Booster` or a scikit-learn wrapper."""
    if isinstance(source, Path):
        return Saved(source.read_bytes(), str(source)).alone(source.stem, inputs or "float32")
    return Saved.of(source).alone("xgboost", inputs or "float32")


@dataclass(frozen=True)
class Saved:
    """A booster's JSON or UBJSON. With no object `given`, it follows the class that saved it."""

    raw: bytes
    label: str = "the XGBoost model"
    named_classes: tuple[Any, ...] = ()
    given: Owner | None = None

    @classmethod
    def of(cls, model: Any) -> Saved:
        """From a `Booster` or a scikit-learn wrapper."""
        owner = Owner.of(model)
        booster = model if owner.kind == "booster" else model.get_booster()
        try:
            return cls(bytes(booster.save_raw("ubj")), given=owner)
        except ValueError as error:  # XGBoost's own, which goes on with a stack trace
            raise EmitterError("the XGBoost model has not been fitted") from error

    @cached_property
    def _document(self) -> Document:
        return Document.parse(self.raw, self.label)

    @cached_property
    def _owner(self) -> Owner:
        return self.given or Owner.that_saved(self._document)

    @cached_property
    def _tree_count(self) -> int:
        count, total = self._owner.tree_count(self._document), len(self._document.ensemble["trees"])
        if count < total and not self.given:
            log.warning(
                f"{self.label} was saved by a {self._owner.kind} that stopped early, "
                f"so {total - count} of its {total} trees are left out"
            )
        return count

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except EmitterError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise EmitterError(f"{self.label} is damaged: {error!r:.200}") from error

    def trees(self, source: real.Op, count: int | None = None) -> Trees:
        """The op that reads `source`: of the first `count` trees, or of those that predict."""
        with self._reading():
            return read_trees(self._document, source, count or self._tree_count)

    def as_head(self, backbone: Features, name: str, reads: int | None = None) -> Model:
        """The model of these trees reading `backbone`: all of it, or its first `reads` features."""
        with self._reading():
            wanted, size = self._document.features, reads or backbone.node.tensor.size
            if size != wanted:
                raise EmitterError(f"the trees take {wanted} features, not {size}")
            meaning = self._owner.meaning(self._document, self.named_classes)
            margins = lower_trees(self.trees(backbone.real), backbone, meaning.has_label)
            return assemble(margins, name, meaning, backbone)

    def alone(self, name: str, inputs: str) -> Model:
        """The model of these trees reading the input port, of type `inputs`."""
        if inputs not in INPUT_TYPES:
            raise EmitterError(f"trees take inputs of {', '.join(INPUT_TYPES)}, not {inputs!r}")
        with self._reading():
            encoding = Encoding(
                (1, 1, self._document.features),
                inputs,
                feature_names=self._document.feature_names,
                categories=category_names(self._document),
                takes_codes=True,
            )
        return replace(self.as_head(port(encoding), name), backbone=None)
