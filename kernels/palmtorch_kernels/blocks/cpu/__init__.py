"""The block matcher on the CPU, by table look-up.

A cell of one code selects a 16-entry table: its score against every sign pattern of the other. One
byte shuffle then scores it against 64 patterns, which are laid out to lie together.
"""

from palmtorch_kernels.bits.cpu import side_by_side
from palmtorch_kernels.blocks.cpu.aligning import align
from palmtorch_kernels.blocks.cpu.glancing import glance
from palmtorch_kernels.blocks.cpu.refining import refine

__all__ = ["align", "glance", "refine", "side_by_side"]
