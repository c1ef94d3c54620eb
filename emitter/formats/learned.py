"""Opens the file that a learner saved, as the whole model that the device ran."""

from __future__ import annotations

from pathlib import Path

from emitter.data.dataset import naming
from emitter.formats import modelfile
from emitter.ir.contract import heads
from emitter.ir.model import Model
from emitter.passes.assembly import assemble, backbone_of, scores_of
from emitter.passes.heads import flattened, rescaled, scores_on
from emitter.support.errors import EmitterError


def read(path: Path) -> Model:
    with naming(str(path)):
        head, content = heads.read(path)
    backbone = backbone_of(modelfile.read(path, content))
    if backbone.node.tensor.size != head.sizes[0]:
        raise EmitterError(f"{path} is damaged: its head does not match its backbone")
    scaled = rescaled(flattened(backbone), head.scaling, head.formats)
    weights = [layer.T * 2.0**-head.formats.weight_fraction for layer in head.layers]
    margins = scores_on(scaled, weights, head.formats, head.logits)
    return assemble(margins, path.stem, scores_of(head.classes), backbone)
