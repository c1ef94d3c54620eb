"""The two ways to order the sub-steps, and their constants."""

from __future__ import annotations

from dataclasses import dataclass

from emitter.support.errors import EmitterError

RATIO_FRACTION = 16


def ratio(value: float) -> float:
    """A constant on the grid that the kernel holds it on."""
    return round(value * 2**RATIO_FRACTION) / 2**RATIO_FRACTION


@dataclass(frozen=True)
class Schedule:
    """γ weighs ‖a − h(z)‖², and β weighs ‖z − W a‖².

    With `keeps_state`, every sample's a, z and λ live from one iteration to the next, as in Taylor
    et al. Without it a forward pass refreshes a and z, and λ stays 0.

    With `tunes`, ridges come from the data in place of `ridge`, a margin over the other classes
    takes the place of the hinge, an active unit's z follows its a while an idle one's stays, and
    the result is the iterate with the fewest training errors.
    """

    name: str
    keeps_state: bool
    relu_weight: int  # γ / β of a hidden layer, without `tunes`
    hidden_damping: float  # γ / β of the next layer, where that is hidden
    output_damping: float  # and where it is the output
    hinge_reach: float  # 1 / 2β of the output: the furthest the loss can move z
    ridge: float  # of each weight update, in mean squared norms of a sample
    momentum: float = 0
    warm_start: int = 0  # iterations before λ moves
    ridge_floor: int = 16  # the ridge is at least 2**-this of the Gram matrix's largest entry
    tunes: bool = False
    spread: float = 0.5  # the standard deviation of a hidden unit's z, before training
    relaxation: float = 1  # with `tunes`: together, hidden layers aim at this much of their gaps

    @property
    def relu_pull(self) -> float:
        """γ / (γ + β): how far an active unit's z moves towards its a."""
        return ratio(self.relu_weight / (self.relu_weight + 1))

    def stride(self, hidden_layers: int) -> float:
        """A hidden layer's share of the `relaxation`, since all of them move at once."""
        return ratio(self.relaxation / max(hidden_layers, 1))

    def damping(self, is_output: bool) -> float:
        return ratio(self.output_damping if is_output else self.hidden_damping)


SCHEDULES = {
    "default": Schedule(
        "default",
        False,
        1,
        1 / 32,
        0.1,
        64,
        0,
        ratio(0.85),
        tunes=True,
        spread=0.25,
        relaxation=1.5,
    ),
    "paper": Schedule("paper", True, 10, 10, 10, 0.5, 0, warm_start=4),
}


def find_schedule(schedule: str | Schedule) -> Schedule:
    if isinstance(schedule, Schedule):
        return schedule
    if schedule not in SCHEDULES:
        raise EmitterError(f"no schedule {schedule!r}: choose from {', '.join(SCHEDULES)}")
    return SCHEDULES[schedule]
