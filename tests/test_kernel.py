import os
import shutil
import subprocess
import sys
from pathlib import Path

from numba.core.dispatcher import Dispatcher

from sparseising._kernel import PACKAGE, compiled_files

HELPER = "from ._kernel import inline\n\n@inline\ndef step():\n    return {}\n"
CALLER = """
from ._kernel import kernel
from .helper import step
from .limits import BASE

@kernel
def call():
    return BASE + step()
"""


def python(code, cwd=None, **env):
    command = [sys.executable, "-B", "-c", code]
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | env
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=True)


def test_the_cache_is_used_but_never_stale_and_never_needed(tmp_path):
    package = tmp_path / "tiny"
    package.mkdir()
    shutil.copy(PACKAGE / "_kernel.py", package)
    (package / "caller.py").write_text(CALLER)

    def result(step, cache, base=1, prose=""):
        (package / "limits.py").write_text(f"BASE = {base}")
        (package / "plain.py").write_text(f"# {prose}")
        (package / "helper.py").write_text(HELPER.format(step))
        code = "from tiny.caller import call; print(call(), len(call.stats.cache_hits))"
        return python(code, tmp_path, XDG_CACHE_HOME=str(cache)).stdout.split()

    assert result(1, tmp_path / "cache") == ["2", "0"]
    assert result(1, tmp_path / "cache") == ["2", "1"]
    assert result(1, tmp_path / "cache", prose="no kernel depends on this") == ["2", "1"]
    assert result(1, tmp_path / "cache", base=20) == ["21", "0"]
    assert result(100, tmp_path / "cache") == ["101", "0"]
    assert result(7, package / "caller.py" / "no folder can be made here") == ["8", "0"]


def test_the_cache_watches_every_file_with_compiled_code_and_few_others():
    modules = [module for name, module in sys.modules.items() if name.startswith("sparseising")]
    values = [value for module in modules for value in vars(module).values()]
    homes = {Path(v.py_func.__code__.co_filename) for v in values if isinstance(v, Dispatcher)}
    watched = set(compiled_files())
    assert PACKAGE / "cavity" / "messages.py" in homes  # a plain function, compiled elsewhere
    assert homes | set((PACKAGE / "_vector").glob("[!_]*.py")) <= watched
    for plain in ["model.py", "dynamics/driver.py", "stats/fits.py", "publishing/figures.py"]:
        assert PACKAGE / plain not in watched


def test_importing_the_library_loads_none_of_the_book_tools():
    loaded = python("import sys, sparseising; print(*sys.modules)").stdout.split()
    assert "sparseising.dynamics" in loaded
    assert not {"matplotlib", "sympy", "sphinx", "networkx"} & set(loaded)
