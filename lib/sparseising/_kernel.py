"""The decorator behind every compiled function, and the hash that keeps its cache fresh."""

import functools
import hashlib
import os
import re
import types
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba

PACKAGE = Path(__file__).parent

_COMPILES = re.compile(r"^from \.+_vector|^(from|import) (llvmlite|numba)|^@(kernel|inline)", re.M)
_IMPORTED = re.compile(r"^from \.\S* import (\([^)]*|.*)", re.M)
_INLINED = re.compile(r"= inline\((\w+)\)")
_DEFINED = re.compile(r"^(?:def )?(\w+)", re.M)


def digest(files: Iterable[Path]) -> str:
    """Hash the names and contents of files in the package."""
    hashed = hashlib.sha256()
    for file in sorted(files):
        hashed.update(file.relative_to(PACKAGE).as_posix().encode() + b"\0" + file.read_bytes())
    return hashed.hexdigest()[:16]


def compiled_files() -> list[Path]:
    """The files that machine code depends on.

    They are those that hold some, and the homes of the constants that these import and of the plain
    functions that they pass to `inline`.
    """
    texts = {file: file.read_text("utf-8") for file in PACKAGE.rglob("[!.]*.py")}
    holders = {file for file, text in texts.items() if _COMPILES.search(text)}
    code = "\n".join(texts[file] for file in holders)
    constants = re.findall(r"\b[A-Z][A-Z_0-9]+\b", " ".join(_IMPORTED.findall(code)))
    used = {*constants, *_INLINED.findall(code)}
    return [f for f, text in texts.items() if f in holders or used & {*_DEFINED.findall(text)}]


@functools.cache
def _cache_folder() -> str:
    root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.path.join(os.path.expanduser(root), "sparseising", digest(compiled_files()))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` without the GIL, and cache it under a hash of all `compiled_files`.

    numba's own cache watches only the file that defines a function, so it would serve stale code
    after a helper in another file changed.
    """
    compile_ = functools.partial(
        numba.njit, function, nogil=True, error_model="numpy", no_cfunc_wrapper=True
    )
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        os.makedirs(numba.config.CACHE_DIR, exist_ok=True)
        # If our folder is read-only numba would fall back on its own, which can go stale.
        return compile_(cache=os.access(numba.config.CACHE_DIR, os.W_OK))
    except (OSError, RuntimeError):
        return compile_()
    finally:
        numba.config.CACHE_DIR = previous


def kernel_family(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` for several types of arguments, which caches each under a name of its own.

    numba numbers the cache files of one function in the order of compilation, so two processes
    that compile different types at the same moment can leave each with the other's code.
    """

    @functools.cache
    def member(kinds: Any) -> Callable[..., Any]:
        clone = types.FunctionType(function.__code__, function.__globals__)
        suffix = hashlib.sha256(repr(kinds).encode()).hexdigest()[:12]
        clone.__qualname__ = f"{function.__name__}_{suffix}"
        return kernel(clone)

    return functools.wraps(function)(lambda *args: member(_kind(args))(*args))


def _kind(value: Any) -> Any:
    """What sets one member of a family apart from the others."""
    if isinstance(value, tuple):
        return type(value), *map(_kind, value)
    return (value.dtype, value.ndim) if hasattr(value, "dtype") else type(value)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper into the kernels that call it."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, forceinline=True, error_model="numpy", _nrt=False, **wrappers)
