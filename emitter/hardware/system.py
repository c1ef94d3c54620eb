"""The block design around a learner's kernels: its buses, and an allowance for their area."""

from __future__ import annotations

from emitter.hls.costs import Resources

# The scatter-gather engine is left out, so this is the two movers, their FIFOs and the registers.
_DMA = Resources(lut=1800, ff=2600, bram36=5)
_DMA_MASTERS = 2
# A master's share of an interconnect: its width converter, and its way through the crossbar.
_MASTER = Resources(lut=600, ff=700)
# The converters from the processor's port to AXI-Lite, their crossbar, and the reset.
_CONTROL = Resources(lut=1400, ff=1500)


def system_area(kernel_masters: int) -> Resources:
    """Of the DMA and the interconnects, for kernels with that many m_axi ports in all."""
    return _DMA + _CONTROL + _MASTER * (kernel_masters + _DMA_MASTERS)
