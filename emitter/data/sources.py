"""The files that a call reads, which its output must leave alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from emitter.data.dataset import Dataset
from emitter.ir.contract.photos import files_under
from emitter.support import filetypes

# Beside images, what the reader of a folder takes: arrays, MNIST's files and CIFAR's.
_READ_IN_FOLDERS = re.compile(r"[xy]\.npy|.*ubyte.*|(data|test)_batch.*|cifar-10-.*")


def input_files(*arguments: Any) -> Iterator[Path]:
    """The files behind paths and data sets, with a folder's other splits. The rest have none."""
    for argument in arguments:
        if isinstance(argument, Dataset):
            yield from input_files(*argument.sources)
            yield from argument.images
        elif isinstance(argument, str | Path):
            yield Path(argument)
            for file in files_under(Path(argument)) if Path(argument).is_dir() else ():
                is_image = filetypes.by_name(file) is filetypes.IMAGE
                if is_image or _READ_IN_FOLDERS.fullmatch(file.name):
                    yield file
