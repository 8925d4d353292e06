"""How every numba kernel is compiled, and an exp that vectorises."""

import ast
import functools
import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

_ROOT = Path(__file__).parents[1]


@functools.cache
def _imported_files(source: Path) -> list[Path]:
    """Return the files of this package that ``source`` imports at its top level."""
    modules = []
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    stems = [_ROOT.joinpath(*module.split(".")) for module in modules if module.startswith(str(__package__))]
    return [file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.is_file()]


@functools.cache
def _fingerprint(source: Path) -> str:
    """Hash ``source`` and every file of this package that it imports, directly or not."""
    files = [source]
    for file in files:
        files += sorted(set(_imported_files(file)) - set(files))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def _compiler(*fastmath: str) -> Callable[[Callable[..., Any]], Any]:
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": set(fastmath),
        "no_cfunc_wrapper": True,
    }

    def compile_(function: Callable[..., Any]) -> Any:
        try:
            # numba checks only a kernel's own file, though its code holds callees and constants from others.
            # It names the cache after the function, so under a new name no stale file is even opened.
            function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename))}"
            return numba.njit(cache=True, **options)(function)
        except (OSError, RuntimeError):  # there are no source files, or no folder can be written
            return numba.njit(**options)(function)

    return compile_


kernel = _compiler("contract")
# Free to reorder sums, which lets them vectorise. NaN and infinity keep their meaning.
summing_kernel = _compiler("contract", "reassoc", "nsz")
# For other kernels to call, so quicker to compile. They allocate nothing, and so skip counting references.
_INNER: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
inner_kernel: Any = numba.njit(error_model="numpy", fastmath={"contract"}, **_INNER)
inlined: Any = numba.njit(forceinline=True, **_INNER)


def _exp_of_negative(real: Any, integer: Any, degree: int, floor: float) -> Any:
    """exp(x) for x <= 0 as 2**k times a polynomial; zero below ``floor``, which rules out subnormals."""
    fraction_bits = np.finfo(real).nmant
    # Adding this rounds to a whole number and leaves the biased exponent in the low bits.
    rounder = real(1.5 * 2**fraction_bits + np.finfo(real).maxexp - 1)
    log2_e, ln2_high = real(1 / math.log(2)), real(0.693359375)
    ln2_low = real(-2.121944400546905827679e-4)
    # A fit over the range needs two terms fewer than Taylor's series. Leaving out the 1 keeps exp(0) exact.
    nodes = np.polynomial.chebyshev.chebpts1(degree) * math.log(2) / 2
    terms = np.polynomial.polynomial.polyfit(nodes, np.expm1(nodes) / nodes, degree - 1)[::-1].astype(real)
    high, low = tuple(terms[:2]), tuple(zip(terms[2::2], terms[3::2], strict=True))

    def exp(x: float) -> float:
        rounded = real(x * log2_e + rounder)
        whole = rounded - rounder
        rest = x - whole * ln2_high - whole * ln2_low
        square, (even, odd) = rest * rest, high
        for next_even, next_odd in low:  # two short chains keep more of the processor busy than one long one
            even, odd = even * square + next_even, odd * square + next_odd
        series = even * square + (odd * rest + real(1))
        scale = integer(rounded.view(integer) << fraction_bits).view(real)
        return real(0) if x < real(floor) else series * scale

    return numba.njit(fastmath={"contract"}, forceinline=True)(exp)


exp32 = _exp_of_negative(np.float32, np.int32, degree=6, floor=-40)
exp64 = _exp_of_negative(np.float64, np.int64, degree=10, floor=-300)
