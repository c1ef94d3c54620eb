"""A schedule as the kernel runs it: one list of instructions.

The emitted `program.h` is this list, and `cycles` counts over it. `solver` is the independent
reference that it must equal.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from emitter.admm import ridges
from emitter.admm.cholesky import HALFWAY_SHIFT
from emitter.admm.formats import COARSE_FRACTION, VALUE_FRACTION
from emitter.admm.instructions import Code, Instruction, Matrix, Operand, Update
from emitter.admm.plan import Plan, pieces


def listing(plan: Plan) -> tuple[Instruction, ...]:
    return (_Sweeps(plan) if plan.schedule.keeps_state else _Refits(plan)).assemble()


class _Layer:
    """The matrices of one layer. Those of samples hold a block, unless the schedule keeps them."""

    def __init__(self, plan: Plan, index: int) -> None:
        inputs, outputs = plan.shapes[index]
        self.index, self.size, self.width = index, inputs + 1, outputs
        self.is_last = index == len(plan.shapes) - 1
        self.start = plan.layer_starts[index]
        kept = None if plan.schedule.keeps_state else plan.block

        def matrix(name: str, rows: int | None, columns: int, of_sums: bool = False) -> Matrix:
            return Matrix(f"{name}_{index}", rows, columns, "sums" if of_sums else "words")

        self.weights, self.fit, self.previous, self.best, self.coarse = (
            matrix(name, self.size, outputs)
            for name in ("WEIGHTS", "FIT", "PREVIOUS", "BEST", "COARSE")
        )
        self.gram, self.cross = (
            matrix("GRAM", self.size, self.size, True),
            matrix("CROSS", self.size, outputs, True),
        )
        self.factor = matrix("FACTOR", self.size, self.size)
        self.output, self.target = (
            own._replace(packed=plan.schedule.tunes and not self.is_last)
            for own in (
                matrix("OUTPUT", plan.block, outputs + (not self.is_last)),
                matrix("TARGET", kept, outputs + (kept is None and not self.is_last)),
            )
        )
        self.activation = matrix("ACTIVATION", None, outputs + 1)
        self.gap = matrix("GAP", plan.block, outputs)
        # Towards the gain, (WᵀW + γ/β)⁻¹ Wᵀ.
        self.identity = matrix("IDENTITY", inputs, inputs)
        self.gain, self.turned = (
            matrix("GAIN", outputs, inputs),
            matrix("TURNED", outputs, inputs, True),
        )
        self.gain_gram = matrix("GAIN_GRAM", outputs, outputs, True)
        self.gain_factor = matrix("GAIN_FACTOR", outputs, outputs)


class _Writer(ABC):
    """The steps that both schedules are made of."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.layers = [_Layer(plan, index) for index in range(len(plan.shapes))]
        self.samples = Matrix("SAMPLES", None, plan.sizes[0] + 1, packed=True)
        self._written: list[Instruction] = []
        self._labels: dict[str, int] = {}

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def iterate(self) -> None:
        """Ends with a jump to "iteration"."""

    @abstractmethod
    def input_of(self, layer: _Layer) -> Operand: ...

    @abstractmethod
    def result_of(self, layer: _Layer) -> Matrix: ...

    def assemble(self) -> tuple[Instruction, ...]:
        self.steer("IF_STARTED", "iteration")
        self._take_arguments()
        self.set_up()
        self.label("iteration")
        self.steer("IF_FINISHED", "end", "an iteration")
        self.iterate()
        self.label("end")
        for layer in self.layers:
            updates = Update("LOAD", self.result_of(layer)), Update("GIVE_WEIGHTS")
            self.update("hand back", layer.size, layer.width, *updates, argument=layer.start)
        self.steer("STOP")
        return tuple(
            step._replace(argument=self._labels[step.label]) if step.label else step
            for step in self._written
        )

    def _take_arguments(self) -> None:
        for layer in self.layers:
            updates = Update("TAKE_WEIGHTS"), Update("STORE", to=layer.weights)
            self.update(
                "the first weights", layer.size, layer.width, *updates, argument=layer.start
            )
            if layer.index:
                size, diagonal = layer.size - 1, Update("DIAGONAL", to=layer.identity)
                self.update("to transpose with", size, size, diagonal, argument=2**COARSE_FRACTION)
        with self.blocks():
            pairs, store = pieces(self.samples.columns, 2), Update("STORE", to=self.samples)
            self.update("pack the samples", None, pairs, Update("TAKE_SAMPLES"), store)
            self.add_gram(self.layers[0])

    # Control

    def write(self, step: Instruction) -> None:
        self._written.append(step)

    def label(self, name: str) -> None:
        self._labels[name] = len(self._written)

    def steer(self, code: Code, label: str = "", note: str = "") -> None:
        self.write(Instruction(code, note, label=label))

    @contextmanager
    def blocks(self) -> Iterator[None]:
        start = len(self._written)
        yield
        self.write(Instruction("NEXT_BLOCK", argument=start))

    @contextmanager
    def unless(self, code: Code) -> Iterator[None]:
        name = f"after {len(self._written)}"
        self.steer(code, name)
        yield
        self.label(name)

    # Matrices

    def update(
        self, note: str, rows: int | None, columns: int, *updates: Update, argument: int = 0
    ) -> None:
        self.write(Instruction("MULTIPLY", note, rows, columns, updates=updates, argument=argument))

    def copy(self, note: str, source: Matrix, *copies: Matrix) -> None:
        stores = (Update("STORE", to=copy) for copy in copies)
        self.update(note, source.rows, source.columns, Update("LOAD", source), *stores)

    def fill_with_ones(self, matrix: Matrix) -> None:
        fill, words = Update("FILL", to=matrix), pieces(matrix.columns, 1 + matrix.packed)
        ones = (0x10001 if matrix.packed else 1) << VALUE_FRACTION
        self.update("a column of ones", matrix.rows, words, fill, argument=ones)

    def apply(self, note: str, rows: Operand, by: Matrix, *updates: Update) -> None:
        """A block of samples times a matrix."""
        left = rows._replace(transposed=True)
        self.write(
            Instruction("MULTIPLY", note, None, by.columns, by.rows, left, Operand(by), updates)
        )

    def correlate(
        self, note: str, left: Operand, right: Operand, depth: int | None, sums: Update
    ) -> None:
        """leftᵀ right, over a block of samples or over `depth` rows."""
        assert sums.to
        code: Code = "MULTIPLY_UPPER" if left == right else "MULTIPLY"
        self.write(
            Instruction(code, note, sums.to.rows, sums.to.columns, depth, left, right, (sums,))
        )

    def add_gram(self, layer: _Layer) -> None:
        rows, add = self.input_of(layer), Update("ADD_SUMS", layer.gram, layer.gram)
        self.correlate("input' input", rows, rows, None, add)

    def add_cross(self, layer: _Layer) -> None:
        add = Update("ADD_SUMS", layer.cross, layer.cross)
        self.correlate("input' target", self.input_of(layer), Operand(layer.target), None, add)

    def factor(self, gram: Matrix, factor: Matrix, ridge: Code, argument: int = 0) -> None:
        size, upper = gram.columns, Operand(factor)
        self.write(Instruction(ridge, "", size, left=Operand(gram), argument=argument))
        updates = Update("SCALE", gram), Update("SUBSTITUTE", factor), Update("STORE", to=factor)
        self.write(Instruction("FACTOR", "", size, size, 0, upper, upper, updates))

    def solve(self, note: str, factor: Matrix, right: Matrix, to: Matrix) -> None:
        shape, rest = (
            (to.rows, to.columns, 0),
            (Update("SUBSTITUTE", factor), Update("STORE", to=to)),
        )
        down, up = (Update("SCALE", right), *rest), (Update("LIFT", to), *rest)
        upper, across = Operand(factor), Operand(factor, transposed=True)
        self.write(Instruction("SOLVE_DOWN", note, *shape, upper, Operand(to), down, HALFWAY_SHIFT))
        self.write(Instruction("SOLVE_UP", "", *shape, across, Operand(to), up))

    # Sub-steps

    def least_squares(self, layer: _Layer, to: Matrix, ridge: Code, rungs_below: int = 0) -> None:
        if layer.index:
            self.factor(layer.gram, layer.factor, ridge, rungs_below)
        else:
            with self.unless("IF_FACTORED"):
                self.factor(layer.gram, layer.factor, ridge, rungs_below)
                self.steer("KEEP_FACTOR")
        self.solve("least squares", layer.factor, layer.cross, to)

    def prepare_gain(self, layer: _Layer) -> None:
        inputs, coarse = layer.size - 1, Operand(layer.coarse)
        damping = round(self.plan.schedule.damping(layer.is_last) * 4**COARSE_FRACTION)
        coarsen = Update("COARSEN", layer.weights, layer.coarse)
        self.update("W, without its biases", inputs, layer.width, coarsen)
        self.correlate("W' W", coarse, coarse, inputs, Update("SET_SUMS", to=layer.gain_gram))
        turn = Update("SET_SUMS", to=layer.turned)
        self.correlate("W'", coarse, Operand(layer.identity), inputs, turn)
        self.factor(layer.gain_gram, layer.gain_factor, "FIXED_RIDGE", damping)
        self.solve(
            "gain = (W' W + gamma / beta)^-1 W'", layer.gain_factor, layer.turned, layer.gain
        )

    def forward(self, layer: _Layer, *updates: Update) -> None:
        own = updates or [Update("PACK" if layer.output.packed else "ROUND", to=layer.output)]
        self.apply("input W", self.input_of(layer), layer.weights, *own)


class _Refits(_Writer):
    """The default schedule."""

    def input_of(self, layer: _Layer) -> Operand:
        if layer.index == 0:
            return Operand(self.samples)
        return Operand(self.layers[layer.index - 1].output, rectified=True)

    def result_of(self, layer: _Layer) -> Matrix:
        return layer.best

    def set_up(self) -> None:
        *hidden, last = self.layers
        for layer in hidden:
            self.copy("no momentum yet", layer.weights, layer.previous)
            self.fill_with_ones(layer.output)
        with self.blocks():
            for layer in hidden:
                self.forward(layer)
            one_hot = Update("TAKE_LABELS"), Update("ONE_HOT", to=last.target)
            self.update("the labels", None, last.width, *one_hot)
            self._accumulate(last)
        self._choose_rung(last)
        self.least_squares(last, last.weights, "LADDER_RIDGE")
        self.copy("no momentum yet", last.weights, last.previous)
        self.steer("JUMP", "pass")

    def _accumulate(self, layer: _Layer) -> None:
        self.add_cross(layer)
        if layer.index:
            self.add_gram(layer)

    def _choose_rung(self, layer: _Layer) -> None:
        count = len(ridges.probes(layer.size))
        probes, solved = (
            Matrix("PROBE_SUMS", layer.size, count, "sums"),
            Matrix("PROBED", layer.size, count),
        )
        self.label("rung")
        self.factor(layer.gram, layer.factor, "LADDER_RIDGE")
        self.update(
            "towards the degrees of freedom", layer.size, count, Update("PROBES", to=probes)
        )
        self.solve("", layer.factor, probes, solved)
        self.solve("the fit on this rung", layer.factor, layer.cross, layer.fit)
        self.write(
            Instruction(
                "NEXT_RUNG",
                rows=layer.size,
                left=Operand(layer.fit),
                right=Operand(layer.cross),
                updates=(Update("NOTHING", solved),),
                label="rung",
            )
        )

    def iterate(self) -> None:
        self.steer("ON_OVERFLOW", "retreat")
        for layer in self.layers:
            below = 0 if layer.is_last else ridges.HIDDEN_RUNGS
            self.least_squares(layer, layer.fit, "LADDER_RIDGE", below)
            self.update(
                "go on beyond the fit",
                layer.size,
                layer.width,
                Update("LOAD", layer.fit),
                Update("MOMENTUM", layer.previous, layer.weights),
                Update("STORE", to=layer.previous),
            )
        self.steer("JUMP", "pass")
        self.label("retreat")
        self.steer("DOUBLE_RIDGE", note="weights grew too large")
        for layer in self.layers:
            self.copy("go back to the best", layer.best, layer.weights, layer.previous)
        self.label("pass")
        self.steer("ON_OVERFLOW", note="a pass scores the weights, and sets every layer a target")
        self._pass()
        self.steer("IF_WORSE", "iteration")
        for layer in self.layers:
            self.copy("keep the best", layer.weights, layer.best)
        self.steer("JUMP", "iteration")

    def _pass(self) -> None:
        last = self.layers[-1]
        for layer in self.layers[1:]:
            self.prepare_gain(layer)
        with self.blocks():
            for layer in self.layers:
                self.forward(layer)
            self.update(
                "the output's target",
                None,
                last.width,
                Update("TAKE_LABELS"),
                Update("RAISE", last.output),
                Update("MARGIN", last.output, last.target),
                *self._keep_gap(last),
            )
            for layer in reversed(self.layers):
                self._accumulate(layer)
                if layer.index:
                    below = self.layers[layer.index - 1]
                    updates = Update("RELAX", below.output, below.target), *self._keep_gap(below)
                    self.apply("the target below", Operand(layer.gap), layer.gain, *updates)

    @staticmethod
    def _keep_gap(layer: _Layer) -> list[Update]:
        return [Update("STORE", to=layer.gap)] if layer.index else []


class _Sweeps(_Writer):
    """The paper's schedule."""

    def input_of(self, layer: _Layer) -> Operand:
        return Operand(self.layers[layer.index - 1].activation if layer.index else self.samples)

    def result_of(self, layer: _Layer) -> Matrix:
        return layer.weights

    @property
    def _multiplier(self) -> Matrix:
        return Matrix("MULTIPLIERS", None, self.plan.sizes[-1])

    def _set_output_target(self, *more: Update) -> None:
        last = self.layers[-1]
        hinge = Update("HINGE", self._multiplier, last.target)
        self.forward(last, Update("TAKE_LABELS"), hinge, *more)

    def set_up(self) -> None:
        *hidden, last = self.layers
        with self.blocks():
            for layer in hidden:
                self.fill_with_ones(layer.target)
                self.fill_with_ones(layer.activation)
                rectify = Update("RECTIFY", to=layer.activation)
                self.forward(layer, Update("ROUND", to=layer.target), rectify)
            self.update("zeros", None, last.width, Update("FILL", to=self._multiplier))
            self._set_output_target()

    def iterate(self) -> None:
        for layer in self.layers:
            with self.blocks():
                self.add_cross(layer)
                if layer.index:
                    self.add_gram(layer)
            self.least_squares(layer, layer.weights, "LEAST_RIDGE")
            if not layer.is_last:
                self._update_hidden(layer, self.layers[layer.index + 1])
        self.steer("IF_WARMING", "warm start")
        with self.blocks():
            self._set_output_target(Update("MULTIPLIER", self._multiplier, self._multiplier))
        self.steer("JUMP", "iteration")
        self.label("warm start")
        with self.blocks():
            self._set_output_target()
        self.steer("JUMP", "iteration")

    def _update_hidden(self, layer: _Layer, above: _Layer) -> None:
        self.prepare_gain(above)
        with self.blocks():
            self.forward(layer)
            rectified, gap = (
                Operand(layer.target, rectified=True),
                Update("GAP", above.target, above.gap),
            )
            self.apply("the gap above", rectified, above.weights, gap)
            self.apply(
                "the activation, and then the target",
                Operand(above.gap),
                above.gain,
                Update("ACTIVATION", layer.target, layer.activation),
                Update("HIDDEN", layer.output, layer.target),
            )
