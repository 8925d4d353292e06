"""A hash of what a function or an object would compute, which is the same in every process.

A pickle will not do: it holds a function by name, so it misses an edit. This follows the user's code into the
constants, closures, globals and helpers that it uses. An installed library counts by its version.
"""

import dis
import functools
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import jax
import numpy as np

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, np.dtype, Path)
# These say where a class was written or what has been looked up on it, not what it does.
_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "__slotnames__", "_abc_impl"}


@functools.cache
def _own_code() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    return f"{hashlib.sha256(sources).hexdigest()} {jax.__version__} {np.__version__} {sys.version}"


def _library_version(module_name: Any) -> str | None:
    """``None`` for the user's own code."""
    name = str(module_name).partition(".")[0]
    if name == "firedamp" or name in sys.builtin_module_names:
        return ""
    module = sys.modules.get(name)
    place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    return str(getattr(module, "__version__", "")) if name != "__main__" and place.startswith(_LIBRARIES) else None


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__, vars(function))
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not assigned yet
            yield cell.cell_contents
    instructions = list(_instructions(function.__code__))
    for place, instruction in enumerate(instructions):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield function.__globals__.get(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            level, names = (one.argval for one in instructions[place - 2 : place])
            with suppress(ImportError):
                yield __import__(instruction.argval, function.__globals__, None, names, level)


def _named_parts(thing: FunctionType | ModuleType | type) -> list[Any]:
    # A function's globals say where it was written, even if it has taken the name of one that it wraps.
    home = thing.__globals__.get("__name__") if isinstance(thing, FunctionType) else getattr(thing, "__module__", None)
    if (version := _library_version(thing.__name__ if isinstance(thing, ModuleType) else home)) is not None:
        closure = getattr(thing, "__closure__", None) or ()  # a library's wrapper may hold the user's function
        return [home, getattr(thing, "__qualname__", thing.__name__), version, *closure]
    if isinstance(thing, FunctionType):
        return list(_function_parts(thing))
    if isinstance(thing, ModuleType):
        return [{name: value for name, value in vars(thing).items() if not name.startswith("__")}]
    return [thing.__bases__, {name: value for name, value in vars(thing).items() if name not in _BOOKKEEPING}]


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, FunctionType | ModuleType | type):
        return _named_parts(thing)
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames]
    if isinstance(thing, jax.Array):
        is_key = jax.dtypes.issubdtype(thing.dtype, jax.dtypes.prng_key)
        return [np.asarray(jax.random.key_data(thing) if is_key else thing)]
    if type(thing) is np.ndarray or isinstance(thing, np.generic):
        return [thing.dtype, thing.shape, thing.tolist() if thing.dtype.hasobject else thing.tobytes()]
    if isinstance(thing, set | frozenset):
        return sorted(map(fingerprint, thing))
    if isinstance(thing, list | tuple):
        return [type(thing), getattr(thing, "__dict__", None), *thing]
    if isinstance(thing, dict | MappingProxyType):
        return [type(thing), getattr(thing, "__dict__", None), *thing.keys(), *thing.values()]
    return _object_parts(thing)


def _object_parts(thing: Any) -> list[Any]:
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, property):
        return [thing.fget]
    if _library_version(type(thing).__module__) is not None:
        for holder in ("py_func", "__wrapped__", "cell_contents"):  # as under numba and jax.jit, and in a closure
            with suppress(AttributeError, ValueError):
                inspect.getattr_static(thing, holder)  # some objects make up any attribute that is asked for
                return [type(thing), getattr(thing, holder)]
    try:
        state = thing.__reduce_ex__(2)
    except Exception:
        return [type(thing), getattr(thing, "__dict__", None), getattr(thing, "__name__", None)]
    return [state] if isinstance(state, str) else [list(one) if isinstance(one, Iterator) else one for one in state]


def fingerprint(*things: Any) -> str:
    """It also changes with firedamp's own code."""
    digest, pending = hashlib.sha256(_own_code().encode()), list(things)
    # Each object is kept, so that no later one can take its id.
    seen: dict[int, tuple[int, Any]] = {}
    while pending:
        thing = pending.pop()
        if isinstance(thing, _PLAIN) and type(thing).__module__.startswith(("builtins", "numpy", "pathlib")):
            text = thing if isinstance(thing, bytes) else repr(thing).encode()
            digest.update(b"%s %d %s" % (type(thing).__name__.encode(), len(text), text))
        elif id(thing) in seen:
            digest.update(b"again %d;" % seen[id(thing)][0])
        else:
            if not isinstance(thing, tuple | frozenset):  # whether equal ones are shared is an accident
                seen[id(thing)] = len(seen), thing
            pending += (parts := _parts(thing))
            digest.update(b"parts %d;" % len(parts))
    return digest.hexdigest()[:32]
