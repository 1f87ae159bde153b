"""Configures lit: the tools, substitutions and features that tests may use."""

import os
import shutil
import subprocess
from typing import Any

import lit.formats

# lit runs this file with both names already defined.
config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

PASSED_VARIABLES = (
    "CI",
    "HOME",
    "XDG_CACHE_HOME",
    "OCL_ICD_VENDORS",
    "VK_DRIVER_FILES",
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_DISABLE",
    "HETERO_SPIRV_TOOLS",
    "HETERO_VULKAN_TOOLS",
)

config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.substitutions += [
    # A pass's test checks structure, and should not change when a name does.
    # Tests of names say %named-opt, which is hetero-opt as users run it.
    (r"(?<![\w/-])hetero-opt(?= )", "hetero-opt --plain-names"),
    ("%named-opt", "hetero-opt"),
    ("%examples", os.path.join(config.project_dir, "examples")),
    ("%bench", os.path.join(config.project_dir, "bench")),
    ("%ptx", "hetero compile --emit ptx"),
    ("%assemble", f"%python {config.project_dir}/test/codegen/ptx/Inputs/assemble.py"),
    ("%validated", os.path.join(config.project_dir, "test/validated.sh")),
    ("%vulkan-tools", os.environ.get("HETERO_VULKAN_TOOLS", "")),
    ("%vendors", os.environ.get("HETERO_VENDOR_COMPILERS", "")),
    ("%python", config.python),
]

path = os.pathsep.join([config.programs_dir, config.llvm_tools_dir, os.environ["PATH"]])
config.environment["PATH"] = path
config.environment["HETERO_CACHE_DIR"] = os.path.join(config.test_exec_root, "cache")
config.environment["HETERO_CACHE_SIZE"] = "0"
config.environment.update(
    {name: os.environ[name] for name in PASSED_VARIABLES if name in os.environ}
)


def list_devices() -> str:
    """Returns what `hetero devices` prints, or nothing if it is not built."""
    program = shutil.which("hetero", path=config.programs_dir)
    if program is None:
        return ""
    return subprocess.run(
        [program, "devices", "--json"],
        env=config.environment,
        capture_output=True,
        text=True,
        check=False,
    ).stdout


devices = list_devices()
found = {
    "cuda": '"cuda:' in devices,
    "opencl": '"opencl:' in devices,
    "vulkan": '"vulkan:' in devices,
    "vulkan-tools": "HETERO_VULKAN_TOOLS" in os.environ,
    "vendor-compilers": "HETERO_VENDOR_COMPILERS" in os.environ,
    "ptxas": shutil.which("ptxas", path=path) is not None,
    "chromium": shutil.which("chromium", path=path) is not None,
}
config.available_features.update(name for name in found if found[name])

if os.environ.get("CI") == "true":
    for name in found.keys() - {"cuda"}:
        if not found[name]:
            lit_config.fatal(f"CI needs {name}, which is missing; run ./dev build")
