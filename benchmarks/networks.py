"""Binary networks: the emitted C++ against PyTorch and hls4ml, on one core."""

import copy
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import best_seconds, command, one_core, print_table, timed
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

import emitter
from emitter import kernels
from emitter.ir import reference
from emitter.ir.model import Features
from emitter.models.layers import BinaryConv2d, HalfBlock, Sign
from emitter.models.reactnet import ARCHITECTURES, Architecture, ReActNet
from emitter.passes.assembly import assemble
from emitter.passes.lowering import TRAINED_PRECISION
from emitter.training.augmentation import as_input

_NARROW = Architecture(12, 1, ((12, 1), (24, 2), (24, 1), (48, 2)))
_RGB = Architecture(48, 1, ((96, 2), (96, 1), (192, 2), (192, 1)))
# Name: architecture, image, classes, board. The first two also have bundled, trained models.
SHAPES = {
    "reactxgb-a": (ARCHITECTURES["reactnet-a"], (28, 28, 1), 10, "zcu104"),
    "reactxgb-compact": (ARCHITECTURES["compact"], (28, 28, 1), 10, "kv260"),
    "narrow: 12 to 48 channels": (_NARROW, (28, 28, 1), 10, "kv260"),
    "32×32 RGB, 100 classes": (_RGB, (32, 32, 3), 100, "kv260"),
    "ReActNet-A at 224×224": (ARCHITECTURES["reactnet-a"], (224, 224, 3), 1000, "u250"),
}
PIXELS = 4_000_000


class FastSign(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.sign(x)


def deployed(network: ReActNet) -> nn.Module:
    """PyTorch at its best: weights already signed, batch norm folded, bfloat16, channels last."""
    network = copy.deepcopy(network).eval()
    network.stem = fuse_conv_bn_eval(network.stem.conv, network.stem.norm)
    for half in [m for m in network.modules() if isinstance(m, HalfBlock)]:
        weight = half.conv.weight.data
        conv = nn.Conv2d(
            *weight.shape[1::-1], weight.shape[2:], half.conv.stride, half.conv.padding, bias=False
        )
        conv.weight.data = weight.sign() * weight.abs().mean((1, 2, 3), True)
        half.conv, half.norm = fuse_conv_bn_eval(conv.eval(), half.norm), nn.Identity()
        half.conv.bias.data += half.rprelu.before.bias
        half.rsign.sign = FastSign()
        half.rprelu.before.bias.data.zero_()
    return network.to(torch.bfloat16).to(memory_format=torch.channels_last)


@torch.no_grad()
def pytorch_rates(network: ReActNet, images: np.ndarray) -> tuple[float, float]:
    """Eager at its best batch size, and torch.compile with frozen weights at the same."""
    fast, x = deployed(network), as_input(torch.from_numpy(images)).bfloat16()

    def rate(run: Callable[[torch.Tensor], Any], batch: int) -> float:
        run(x[:batch])
        return batch / best_seconds(lambda: run(x[:batch]), 5)

    batches = (1, 4) if len(x) < 256 else (16, 64, 256)
    eager, batch = max((rate(fast, batch), batch) for batch in batches)
    torch.compiler.reset()
    return eager, rate(torch.compile(fast, dynamic=False, options={"freezing": True}), batch)


def popcount_limit(scratch: Path) -> float:
    source = Path(__file__).with_name("popcount.cpp")
    command(
        "g++",
        "-O3",
        "-march=native",
        "-mprefer-vector-width=512",
        source,
        "-o",
        scratch / "popcount",
    )
    return max(float(subprocess.check_output(scratch / "popcount").split()[0]) for _ in range(3))


def executed_bops(model: emitter.Model) -> int:
    """Without the taps on padding, which the kernel skips."""
    convs = [conv for conv in model.find(kernels.Conv) if conv.operand.binary]
    return sum(
        c.window.rows.taps * c.window.columns.taps * c.operand.channels * len(c.weights)
        for c in convs
    )


def cpp_rate(folder: Path, rows: np.ndarray) -> float:
    simulation = emitter.Simulation(folder)
    simulation.run(rows[:1])
    return len(rows) / best_seconds(lambda: simulation.run(rows))


def against_pytorch(scratch: Path) -> Iterator[list[Any]]:
    limit = popcount_limit(scratch)
    for index, (name, (arch, shape, classes, board)) in enumerate(SHAPES.items()):
        torch.manual_seed(0)
        images = np.random.default_rng(0).integers(
            0, 256, (PIXELS // (shape[0] * shape[1]), *shape), np.uint8
        )
        network, folder = ReActNet(arch, shape[2], classes), scratch / f"network{index}"
        with torch.no_grad():
            for _ in range(20):
                network(as_input(torch.from_numpy(images[:2])))  # so that batch norm has statistics
        bundled = name.startswith("reactxgb")
        model = (
            emitter.load(name)
            if bundled
            else emitter.convert(network, images[:4], precision=TRAINED_PRECISION)
        )
        emitter.emit(model, folder, board=board)
        rows = images.reshape(len(images), -1)
        with one_core():
            ours, (eager, compiled) = cpp_rate(folder, rows), pytorch_rates(network, images)
        few = rows[: len(rows) // 20]
        wrong = int(
            (emitter.Simulation(folder).run(few) != reference.run(model.output, few)).any(1).sum()
        )
        share = f"{executed_bops(model) * ours / limit:.0%}"
        yield [
            name,
            board,
            ours,
            eager,
            compiled,
            f"{ours / eager:.1f}",
            f"{ours / max(eager, compiled):.1f}",
            share,
            wrong,
        ]
    yield [f"popcount limit: {limit / 1e9:,.0f}e9 a second", *[""] * 8]


def against_hls4ml(scratch: Path) -> Iterator[list[Any]]:
    """A 64→64 3×3 convolution of ±1 by ±1 with 8×8 outputs. No padding: hls4ml gets that wrong."""
    import hls4ml

    torch.manual_seed(0)
    binary, plain = BinaryConv2d(64, 64, 3), nn.Conv2d(64, 64, 3, bias=False)
    binary.weight.data = plain.weight.data = torch.randn(64, 64, 3, 3).sign()
    bits = np.random.default_rng(0).integers(0, 2, (4_000, 10, 10, 64), np.uint8)
    signs = np.ascontiguousarray(bits[:40] * np.float32(2) - 1)
    truth = plain(torch.from_numpy(signs).permute(0, 3, 1, 2)).detach().numpy()

    ours = scratch / "conv"
    model = emitter.convert(nn.Sequential(Sign(), binary), bits[:4], scale=2, mean=1)
    # The layer's own output, in the order of the stream, as hls4ml gives it.
    (conv, *_), truth = (
        model.find(kernels.Conv),
        truth.transpose(0, 2, 3, 1).reshape(len(signs), -1),
    )
    layer = assemble(Features(conv, 1, model.real, model.encoding), "conv")
    emit_seconds = timed(lambda: emitter.emit(layer, ours))[1]
    build, rows = command("make", "build/native", cwd=ours), bits.reshape(len(bits), -1)
    with one_core():
        our_rate = cpp_rate(ours, rows)
    yield [
        "hls-emitter",
        emit_seconds,
        *build,
        our_rate,
        1,
        int((emitter.Simulation(ours).run(rows[:40]) != truth).sum()),
    ]

    for io_type, strategy in (("io_stream", "Latency"), ("io_stream", "Resource")):
        folder, network = scratch / f"hls4ml-{strategy}", nn.Sequential(plain)

        def write(
            network: nn.Module = network,
            folder: Path = folder,
            io_type: str = io_type,
            strategy: str = strategy,
        ) -> Any:
            config = hls4ml.utils.config_from_pytorch_model(
                network,
                (64, 10, 10),
                default_precision="ap_int<12>",
                channels_last_conversion="internal",
            )
            config["Model"]["Strategy"] = strategy
            theirs = hls4ml.converters.convert_from_pytorch_model(
                network, hls_config=config, io_type=io_type, backend="Vitis", output_dir=str(folder)
            )
            theirs.write()
            return theirs

        theirs, emit_seconds = timed(write)
        build = command("bash", "build_lib.sh", cwd=folder)
        theirs._compile()
        with one_core():
            outputs, seconds = timed(lambda theirs=theirs: theirs.predict(signs))
        rate = len(signs) / seconds
        yield [
            f"hls4ml, {strategy}",
            emit_seconds,
            *build,
            rate,
            our_rate / rate,
            int((outputs != truth).sum()),
        ]


def pytorch(scratch: Path) -> None:
    heads = [
        "network",
        "board",
        "C++",
        "PyTorch eager",
        "torch.compile",
        "× eager",
        "× best",
        "of popcount limit",
        "wrong",
    ]
    print_table("Images a second on one core", heads, against_pytorch(scratch))


def hls4ml(scratch: Path) -> None:
    heads = ["tool", "emit s", "build s", "build MB", "frames/s", "ours ÷ this", "wrong values"]
    print_table("One binary convolution on one core", heads, list(against_hls4ml(scratch)))
