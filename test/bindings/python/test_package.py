"""The installed package is whole and typed, and its manual is true."""

import ast
import importlib.metadata
import re
import subprocess
import sys
from pathlib import Path

import hetero
import pytest

ROOT = Path(__file__).parents[3]
PACKAGE = Path(hetero.__file__).resolve().parent

USER = """
import hetero, numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

def use(a: NDArray[np.float32], out: NDArray[np.float64]) -> None:
    assert_type(hetero.matmul(a, a, bias=a, activation="relu"), NDArray[np.float32])
    assert_type(hetero.matmul(a, a, out=out), NDArray[np.float64])
    assert_type(hetero.devices()[0].name, str)
    hetero.jit("")(a, 2.0, out=[out, None])
    # In strict mode, a comment that silences no error is an error.
    hetero.matmul(a, a, activation="swish")  # type: ignore[call-overload]
    hetero.matmul(a, [1.0])  # type: ignore[call-overload]
"""


def test_it_runs_on_the_libraries_that_it_carries():
    mapped = re.findall(r"/.*libhetero.*", Path("/proc/self/maps").read_text())
    assert {Path(path) for path in mapped} == set(PACKAGE.glob("lib/libhetero*"))


def test_the_metadata_has_the_version_and_the_licences():
    distribution = importlib.metadata.distribution("hetero")
    assert distribution.version == hetero.__version__
    names = {file.name for file in distribution.files}
    assert {"py.typed", "LICENSE", "THIRD_PARTY_NOTICES.md"} <= names


def test_a_wheel_for_every_python_asks_for_the_part_that_differs():
    needs = importlib.metadata.requires("hetero")
    names = {re.match(r"[\w-]+", need)[0] for need in needs}
    is_portable = hetero._native.__file__.endswith(".abi3.so")
    assert names == ({"numpy", "nanobind-backend"} if is_portable else {"numpy"})


def test_the_stub_has_the_signatures_of_the_native_module():
    stubgen = pytest.importorskip("nanobind.stubgen")
    generator = stubgen.StubGen(hetero._native)
    generator.put(hetero._native)

    def signatures(text):
        # nanobind cannot say what a list, a tuple or a dict holds.
        tree = ast.parse(re.sub(r"\[(str, )?Any(, \.\.\.)?\]", "", text))
        functions = [n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)]
        return {
            (f.name, ast.unparse(f.args), ast.unparse(f.returns)) for f in functions
        }

    stub = (PACKAGE / "_native.pyi").read_text()
    assert signatures(stub) == signatures(generator.get())


def test_mypy_accepts_the_package_and_its_users(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(USER)
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\n"
        "[mypy-torch.*]\nignore_missing_imports = True\nfollow_imports = skip\n"
        "[mypy-scipy.*]\nignore_missing_imports = True\nfollow_imports = skip\n"
        "[mypy-sympy.*]\nignore_missing_imports = True\nfollow_imports = skip\n"
    )
    users = [
        *ROOT.glob("bench/*_race.py"),
        ROOT / "bench/fit/fit.py",
        ROOT / "bench/torch_compile.py",
    ]
    for arguments in (["user.py", *users], ["-p", "hetero"]):
        command = [sys.executable, "-m", "mypy", *arguments]
        subprocess.run(command, cwd=tmp_path, check=True)


MANUAL = "".join(
    (ROOT / f"docs/{page}.md").read_text() for page in ("python", "pytorch")
)
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
assert EXAMPLES


def imports_of(code):
    return re.findall(r"^import (\w+)", code, re.MULTILINE)


@pytest.mark.parametrize("code", EXAMPLES, ids=lambda code: imports_of(code)[-1])
def test_the_examples_of_the_manual_run(code, request):
    if "cuda" in code:
        request.getfixturevalue("gpu")
    for module in imports_of(code):
        pytest.importorskip(module)
    exec(code, {})
