"""The `hls-emit` command: its arguments, and how failures end it. The work is in `commands`."""

from __future__ import annotations

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from emitter import __version__
from emitter.support.errors import CheckFailed, EmitterError

_MODEL = (
    "a model file, XGBoost .json or .ubj, a ReActNet checkpoint, reactxgb-a or reactxgb-compact"
)
_DATA = (
    "fashion-mnist:train, cifar10:test and so on, or a path: .npz, .npy, IDX, CSV, class folders; "
    "PATH:train, PATH:val or PATH:test for a split"
)
_BOARD = "pynq-z2, ultra96-v2, kv260, zcu104, zcu102, u250, u55c, or a board file"
_EXTRAS = {"torch": "torch", "transformers": "resnet"}


def _seed(text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError("must be a whole number from 0, of at most 18 digits")
    return int(text)


# Options that several commands take.
_SHARED: dict[str, dict[str, Any]] = {
    "--label": {"metavar": "COLUMN", "help": "a table's column of labels, by name or position"},
    "--json": {"action": "store_true", "help": "print one JSON object"},
    "--force": {"action": "store_true", "help": "replace files that were edited or are not ours"},
    "--board": {"metavar": "B", "help": _BOARD},
    "--clock": {"type": float, "metavar": "MHZ", "help": "default: the board's"},
    "--seed": {"type": _seed, "metavar": "N", "help": "default: 0"},
    "--hidden": {
        "type": int,
        "nargs": "+",
        "metavar": "N",
        "help": "units in each hidden layer (default: 256)",
    },
    "--schedule": {"choices": ["default", "paper"], "help": "paper: as Taylor et al. print it"},
    "--features": {
        "metavar": "raw|resnet50|MODEL",
        "help": "what the network learns from (default: raw)",
    },
    "--head": {
        "choices": ["linear", "none"],
        "help": "a ReActXGB's linear head, or only its features",
    },
    "--inputs": {
        "metavar": "TYPE",
        "help": "for XGBoost: uint8, int8, uint16 or int16 in place of float32",
    },
    "--precision": {
        "type": int,
        "metavar": "BITS",
        "help": "for a checkpoint (default: the fewest that pass the check)",
    },
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")

    def add(self, name: str, help: str, **options: Any) -> None:
        self.add_argument(name, help=help, **options)

    def share(self, *names: str) -> None:
        for name in names:
            self.add_argument(name, **_SHARED[name])

    def data(self, required: bool = True, purpose: str = _DATA) -> None:
        self.add("--data", purpose, required=required, metavar="D")
        self.share("--label")


def parser() -> _Parser:
    parser = _Parser(
        "hls-emit", description="Trained models as Vitis HLS C++, proven equal to Python with g++."
    )
    parser.add_argument("--version", action="version", version=f"hls-emitter {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, help: str) -> _Parser:
        # An option that is not given is left out, so that defaults live in the Python functions.
        return commands.add_parser(
            name, help=help, description=help, argument_default=argparse.SUPPRESS
        )

    c = command("demo", "emit, build and verify a bundled model, and a learner on its backbone")
    c.add("--out", "where to keep the projects (default: build/demo)", metavar="DIR")

    c = command("train", "train a ReActNet backbone, then an XGBoost head on its integer features")
    c.data()
    c.add("--arch", "default: compact", choices=["reactnet-a", "compact"])
    c.add("--out", "the model file; checkpoints go beside it", required=True, metavar="MODEL")
    c.add("--size", "to resize photos to (default: about 48x48, for large ones)", metavar="HxW")
    c.add("--stem", "channels of the first convolution", type=int, metavar="N")
    c.add("--blocks", "channels of each block; 64/2 has stride 2", nargs="+", metavar="C[/2]")
    c.add(
        "--epochs", "of the binary network (default: by the data and device)", type=int, metavar="N"
    )
    c.add("--teacher-epochs", "of the real-valued teacher; 0 for none", type=int, metavar="N")
    c.add("--flip", "mirror images at random (default: on)", action=argparse.BooleanOptionalAction)
    c.add("--rounds", "boosting rounds, at most 20 (default: by validation)", type=int, metavar="N")
    c.add("--depth", "tree depth, at most 10", type=int, metavar="N")
    c.add("--vector-leaves", "one tree a round for all classes", action="store_true")
    c.add("--checkpoints", "default: MODEL.checkpoints", metavar="DIR")
    c.add("--device", "default: the GPU if there is one")
    c.share("--seed", "--json")

    c = command("admm", "train a network without gradients")
    c.data()
    c.add("--test", "data to score after each iteration", metavar="D")
    c.add("--out", "the model file", required=True, metavar="MODEL")
    c.add("--iterations", "default: 30", type=int, metavar="N")
    c.add("--engine", "default: float", choices=["float", "reference", "csim"])
    c.add("--plot", "draw accuracy and residuals to this image file", metavar="FILE")
    c.share("--features", "--hidden", "--schedule", "--seed", "--json")

    c = command("emit", "write an inference project")
    c.add("model", _MODEL, metavar="MODEL")
    c.add("--out", "the project's folder", required=True, metavar="DIR")
    c.add("--fps", "the least area that reaches this rate", type=float, metavar="N")
    c.add(
        "--ports",
        "default: axi; the others suit a design of your own",
        choices=["axi", "stream", "wires"],
    )
    c.add("--config", "a TOML file of per-layer folding", metavar="FILE")
    c.add("--name", "of the top function (default: the model's)")
    c.data(False, "supplies test vectors, and calibrates a checkpoint")
    c.share("--board", "--clock", "--head", "--inputs", "--precision", "--force", "--json")

    c = command("emit-admm", "write a solver project sized for the data")
    c.data()
    c.add("--out", "the project's folder", required=True, metavar="DIR")
    c.add("--pe", "rows of the multiplier array (default: by the board)", type=int, metavar="N")
    c.add("--simd", "its columns", type=int, metavar="N")
    c.add("--tile", "rows and columns of a matrix on chip at a time", type=int, metavar="N")
    c.share(
        "--features", "--hidden", "--schedule", "--seed", "--board", "--clock", "--force", "--json"
    )

    c = command("emit-learner", "write one design that learns new classes on a model's backbone")
    c.add("model", _MODEL, metavar="MODEL")
    c.data(purpose="labelled samples, like and as many as the device will learn from")
    c.add("--out", "the learner's folder", required=True, metavar="DIR")
    c.add("--max-classes", "default: 32, or twice the data's", type=int, metavar="N")
    c.add("--fps", "this rate for inference, and the rest for the solver", type=float, metavar="N")
    c.add("--config", "a TOML file of per-layer folding", metavar="FILE")
    c.add("--pe", "rows of the solver's array (default: by the board)", type=int, metavar="N")
    c.add("--simd", "its columns", type=int, metavar="N")
    c.add("--name", "of the bitstream and both top functions (default: learner)")
    c.share("--hidden", "--schedule", "--seed", "--board", "--clock", "--precision")
    c.share("--force", "--json")

    c = command("verify", "build with g++ and compare with Python; exit 1 on any difference")
    c.add("folder", "an emitted project", metavar="DIR")
    c.add("--build", "default: native", choices=["native", "ap_int", "sanitize"])
    c.data(False, "default: the project's own vectors")
    c.share("--json")

    c = command("predict", "run a model, or a project's C++")
    c.add("model", f"an emitted project, or {_MODEL}", metavar="MODEL|DIR")
    c.data()
    c.add("--out", "an array, or a table with a header", required=True, metavar="F.npy|F.csv|F.tsv")
    c.add(
        "--engine",
        "default: csim for a DIR, else the quicker of the two exact ones",
        choices=["float", "reference", "csim"],
    )
    c.add("--output", "default: label", choices=["label", "probability", "margin", "leaf"])
    c.share("--head", "--inputs", "--precision")

    c = command("report", "accuracy, costs, and the vendor's figures where present")
    c.add("folder", "an emitted project", metavar="DIR")
    c.data(False, "to measure accuracy and errors on (default: the project's own vectors)")
    c.add("--curve", "add the area of other rates, as the page does", action="store_true")
    c.add("--html", "also write one self-contained page", metavar="FILE")
    c.share("--json")

    c = command("lint", "check synthesis rules; exit 1 on a finding")
    c.add("folder", "an emitted project, edited or not", metavar="DIR")
    c.share("--json")

    c = command("synth", "run Vitis, where it is installed")
    c.add("folder", "an emitted project", metavar="DIR")
    c.add(
        "--steps",
        "default: csim synth",
        nargs="+",
        choices=["csim", "synth", "cosim", "export", "vivado"],
    )
    c.add("--export-format", "default: by the board", choices=["ip_catalog", "xo"])
    return parser


def _fail(status: int, message: object) -> int:
    print("hls-emit:", " ".join(str(message).splitlines()), file=sys.stderr)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 for success, 1 for a failed check, 2 for bad usage or input."""
    options = vars(parser().parse_args(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    log, handler = logging.getLogger("emitter"), logging.StreamHandler()
    log.addHandler(handler)
    try:
        from emitter.api import commands
        from emitter.support import ranks

        log.setLevel(logging.INFO if ranks.is_first() else logging.ERROR)
        return commands.run(**options)
    except CheckFailed as failure:
        return _fail(1, failure)
    except EmitterError as error:
        return _fail(2, error)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(2, f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        return _fail(2, "out of memory")
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        return _fail(
            2, f"this needs {error.name}: install the package's [{_EXTRAS[error.name]}] extra"
        )
    except KeyboardInterrupt:
        return _fail(130, "interrupted; what was saved is intact")
    finally:
        log.removeHandler(handler)
