"""The layers of an integer model. Each has a module here and a header in `templates/kernels`."""

from emitter.kernels.activation import Activation
from emitter.kernels.classify import Classify
from emitter.kernels.concat import Concat
from emitter.kernels.conv import Conv
from emitter.kernels.forest import Forest
from emitter.kernels.leading import Leading
from emitter.kernels.leaves import LeafSum
from emitter.kernels.pool import Pool
from emitter.kernels.ports import Sink, Source
from emitter.kernels.rescale import Rescale
from emitter.kernels.routing import Flatten
from emitter.kernels.sign import Sign

__all__ = [
    "Activation",
    "Classify",
    "Concat",
    "Conv",
    "Flatten",
    "Forest",
    "Leading",
    "LeafSum",
    "Pool",
    "Rescale",
    "Sign",
    "Sink",
    "Source",
]
