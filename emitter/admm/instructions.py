"""The solver kernel's instructions. `templates/kernels/admm_machine.h` says what each one does."""

from __future__ import annotations

from typing import Literal, NamedTuple, get_args

Code = Literal[
    "MULTIPLY", "MULTIPLY_UPPER", "FACTOR", "SOLVE_DOWN", "SOLVE_UP",
    "LADDER_RIDGE", "LEAST_RIDGE", "FIXED_RIDGE",
    "JUMP", "IF_STARTED", "IF_FINISHED", "IF_WARMING", "IF_WORSE", "IF_FACTORED",
    "NEXT_BLOCK", "NEXT_RUNG", "ON_OVERFLOW", "KEEP_FACTOR", "DOUBLE_RIDGE", "STOP",
]  # fmt: skip
# In the order of `update_t`.
Kind = Literal[
    "NOTHING", "LOAD", "STORE", "FILL", "DIAGONAL", "ROUND", "COARSEN", "MOMENTUM",
    "SET_SUMS", "ADD_SUMS", "PROBES", "SCALE", "LIFT",
    "ONE_HOT", "MARGIN", "PACK", "RELAX",
    "HIDDEN", "RECTIFY", "GAP", "ACTIVATION", "HINGE", "MULTIPLIER",
    "SUBSTITUTE", "RAISE", "TAKE_LABELS", "TAKE_SAMPLES", "TAKE_WEIGHTS", "GIVE_WEIGHTS",
]  # fmt: skip
KINDS: tuple[Kind, ...] = get_args(Kind)

# These move two columns in a word. The others take a packed matrix's words as its columns.
PACKING = ("PACK", "RELAX")
BY_BANDS = ("FACTOR", "SOLVE_DOWN", "SOLVE_UP")
MAKES_MATRIX = ("MULTIPLY", "MULTIPLY_UPPER", *BY_BANDS)
SETS_RIDGE = ("LADDER_RIDGE", "LEAST_RIDGE", "FIXED_RIDGE")


class Matrix(NamedTuple):
    """In DDR. With `rows` None it has one for every sample; if `packed`, two columns to a word."""

    name: str
    rows: int | None
    columns: int
    memory: Literal["words", "sums"] = "words"
    packed: bool = False


class Operand(NamedTuple):
    matrix: Matrix
    rectified: bool = False
    transposed: bool = False

    @property
    def readings(self) -> list[str]:
        return ["TRANSPOSED"] * self.transposed + ["RECTIFIED"] * self.rectified or ["PLAIN"]


class Update(NamedTuple):
    kind: Kind
    source: Matrix | None = None
    to: Matrix | None = None


class Instruction(NamedTuple):
    """A size of None is the samples of a block. Until it is assembled, a jump has a `label`."""

    code: Code
    note: str = ""
    rows: int | None = 0
    columns: int = 0
    depth: int | None = 0
    left: Operand | None = None
    right: Operand | None = None
    updates: tuple[Update, ...] = ()
    argument: int = 0
    label: str = ""

    @property
    def matrices(self) -> list[Matrix]:
        operands = [operand.matrix for operand in (self.left, self.right) if operand]
        return operands + [m for update in self.updates for m in (update.source, update.to) if m]
