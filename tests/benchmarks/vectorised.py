"""Reads the generated code, to tell whether the loops that count bits are vectorised."""

import re

import numba

import basketwatch as bw
from basketwatch.mining import bitmaps, projection, search
from tests.benchmarks.measure import heading, row

# Each kernel, then the loops that it is made of.
COUNTING = (
    (search.search, search._intersect, projection.transpose_rows, projection.mask_bitmaps),
    (bitmaps._count, bitmaps._holders),
    (bitmaps._count_in_masks,),
)
_VECTOR_COUNT = re.compile(r"call .*@llvm\.ctpop\.v(\d+)i64")
_INSTRUCTION = re.compile(r"^\s+(vpopcntq|vpsadbw|cnt)\b.*?([xyz]mm|\.16b)", re.MULTILINE)


def report():
    bw.mine([[1, 2]], contains=[1]).rows()  # calls each kernel, which settles its types
    heading("Counting loops", "Function", "Words at a time", "Instructions")
    for kernel, *loops in COUNTING:
        # Code that was loaded from disk cannot be inspected.
        fresh = numba.njit(kernel.signatures[0])(kernel.py_func)
        for function in (fresh, *loops):
            signature = function.signatures[0]
            widths = _VECTOR_COUNT.findall(function.inspect_llvm(signature))
            instructions = set(_INSTRUCTION.findall(function.inspect_asm(signature)))
            row(
                f"`{function.__name__}`",
                max(map(int, widths), default="1: not vectorised"),
                ", ".join(f"`{name}` on {register}" for name, register in sorted(instructions)),
            )
