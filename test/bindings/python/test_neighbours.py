"""Hetero leaves the process fit for other libraries, and copes with their state."""

import importlib.util

import hetero
import pytest
from test_process import run_script

USABLE = [device for device in hetero.devices() if not device.problem]
needs_pocl = pytest.mark.skipif(
    not any("Portable Computing Language" in device.driver for device in USABLE),
    reason="needs PoCL",
)
POCL = """
import ctypes
(pocl, *_) = (d.name for d in hetero.devices() if "Portable Comp" in d.driver)
"""


@needs_pocl
def test_pocls_llvm_stays_out_of_the_global_scope():
    script = """
is_global = lambda: hasattr(ctypes.CDLL(None), "LLVMContextCreate")
print(is_global(), hetero.matmul(a, a, device=pocl)[0, 0], is_global())
"""
    assert run_script(POCL + script) == "False 300.0 False\n"


@needs_pocl
def test_the_applications_own_pocl_kernels_can_still_print():
    script = r"""
from ctypes import byref, c_char_p, c_size_t, c_ulong, c_void_p
cl = ctypes.CDLL("libOpenCL.so.1")
def create(name, *arguments):
    function = getattr(cl, "clCreate" + name)
    function.restype = c_void_p
    return c_void_p(function(*arguments, None))
platforms, name, device = (c_void_p * 16)(), (ctypes.c_char * 256)(), c_void_p()
cl.clGetPlatformIDs(16, platforms, None)
for platform in map(c_void_p, filter(None, platforms)):
    cl.clGetPlatformInfo(platform, 0x902, c_size_t(256), name, None)
    if name.value.startswith(b"Portable"):
        cl.clGetDeviceIDs(platform, c_ulong(2), 1, byref(device), None)
context = create("Context", None, 1, byref(device), None, None)
source = c_char_p(b'kernel void greet() { printf("%d\\n", 42); }')
program = create("ProgramWithSource", context, 1, byref(source), None)
assert cl.clBuildProgram(program, 0, None, None, None, None) == 0
kernel = create("Kernel", program, b"greet")
queue = create("CommandQueue", context, device, c_ulong(0))
assert cl.clEnqueueTask(queue, kernel, 0, None, None) == 0 == cl.clFinish(queue)
"""
    assert run_script(POCL + script) == "42\n"


@pytest.mark.parametrize("device", [device.name for device in USABLE])
def test_a_first_call_works_on_a_small_stack(device, tmp_path, monkeypatch):
    monkeypatch.setenv("HETERO_CACHE_DIR", str(tmp_path / "cache"))
    script = f"""
        import threading
        def work():
            source = "!t = tensor<4xf32> func.func @f(%x: !t) -> !t {{return %x : !t}}"
            hetero.jit(source)
            print(hetero.matmul(a, a, activation="relu", device="{device}")[0, 0])
        threading.stack_size(64 * 1024)
        threading.Thread(target=work).start()
    """
    for _ in ("compiled", "cached"):
        assert run_script(script) == "300.0\n"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
@pytest.mark.parametrize("users", [("torch", "hetero"), ("hetero", "torch")])
def test_openmp_works_across_a_fork(users, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    # Hetero is first imported by whichever process first uses it.
    script = f"""
import os, signal, numpy as np, torch
torch.set_num_threads(2)
def with_torch():
    assert (torch.ones(1000, 1000) + 1).sum() == 2e6
def with_hetero():
    import hetero
    a = np.ones((300, 300), np.float32)
    assert (hetero.matmul(a, a) == 300).all()
with_{users[0]}()
if os.fork() == 0:
    signal.alarm(60)
    with_{users[1]}()
    os._exit(0)
print(os.wait()[1])
with_{users[0]}()
"""
    assert run_script("", before_import=script) == "0\n"
