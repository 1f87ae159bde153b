"""Hetero shares a process: with threads, with forks, and with its exit."""

import subprocess
import sys
import textwrap
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import hetero
import numpy as np
import pytest
from numpy.testing import assert_array_equal


def run_script(script, before_import=""):
    header = "import hetero, numpy as np\na = np.ones((300, 300), np.float32)\n"
    command = [sys.executable, "-c", before_import + header + textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


def lets_others_run(call):
    """Whether another thread gets the GIL before `call` returns."""
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    usual = sys.getswitchinterval()
    # With so long an interval, the GIL changes hands only when it is released.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(200):  # The other thread may have to wait for a core.
            call()
            if ran:
                break
        return bool(ran)
    finally:
        sys.setswitchinterval(usual)
        other.join()


def test_the_gil_is_released(small):
    a, out = small(300, 300), small(300, 300)
    hetero.matmul(a, a, out=out)
    source = "!t = tensor<4xf32> func.func @f(%x: !t) -> !t { return %x : !t }"
    assert lets_others_run(lambda: hetero.matmul(a, a, out=out))
    assert lets_others_run(lambda: hetero.jit(source))
    assert not lets_others_run(lambda: sum(range(1000)))


def test_threads_compile_and_call_at_once(kind, small):
    def work(pair):
        a, b = map(kind.put, pair)
        results = [hetero.matmul(a, b, activation="relu") for _ in range(50)]
        for result in results:
            assert_array_equal(kind.get(result), np.maximum(pair[0] @ pair[1], 0))

    pairs = [(small(40, 24, dtype=float), small(24, 56, dtype=float)) for _ in range(8)]
    with ThreadPoolExecutor(len(pairs)) as pool:
        list(pool.map(work, pairs))


def test_no_array_is_kept(small):
    a = small(4, 4)
    result = hetero.matmul(a, a, bias=a)
    with pytest.raises(hetero.ArgumentError):
        hetero.matmul(a, a, out=a)
    references = [weakref.ref(a), weakref.ref(result)]
    del a, result
    assert [reference() for reference in references] == [None, None]


BUSY_THREAD = """
import threading
started = threading.Event()
def keep_busy():
    while True:
        hetero.matmul(a, a)
        started.set()
threading.Thread(target=keep_busy, daemon=True).start()
started.wait()
"""


def test_exit_while_a_daemon_thread_is_inside():
    assert run_script(BUSY_THREAD + "print('done')") == "done\n"


def test_a_forked_child_computes_and_compiles():
    script = """
        import os, sys
        hetero.devices()
        for child in range(5):
            hetero.matmul(a, a)
            if os.fork() == 0:
                assert (hetero.matmul(a, a) == 300).all()
                if child == 0:
                    assert (hetero.matmul(a, a, bias=a, dtype="int16") == 301).all()
                try:
                    hetero.matmul(a, a, device="opencl")
                except hetero.DeviceError as error:
                    print("spawn" in str(error))
                sys.exit(0)
            assert os.wait()[1] == 0
    """
    assert run_script(BUSY_THREAD + textwrap.dedent(script)) == "True\n" * 5


def test_two_threads_fork_at_once():
    # Like that of `logging`, this hook runs after Hetero's and lets go of the GIL.
    hook = "import os, time\nos.register_at_fork(before=lambda: time.sleep(0.1))\n"
    script = """
        import threading
        statuses = []
        def fork_and_wait():
            statuses.append(os.waitpid(os.fork() or os._exit(0), 0)[1])
        other = threading.Thread(target=fork_and_wait)
        other.start()
        fork_and_wait()
        other.join()
        print(statuses, hetero.matmul(a, a)[0, 0])
    """
    assert run_script(script, before_import=hook) == "[0, 0] 300.0\n"


def test_importing_starts_no_other_library():
    script = """
        import sys
        hetero.matmul(a, a)
        print({"torch", "cupy", "ml_dtypes"} & set(sys.modules))
        print("libcuda" in open("/proc/self/maps").read())
    """
    assert run_script(script) == "set()\nFalse\n"


def test_trouble_with_the_cache_is_a_warning_at_the_call(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HETERO_CACHE_DIR", str(tmp_path / "file/cache"))
    monkeypatch.delenv("HETERO_CACHE_SIZE", raising=False)
    script = """
        import warnings
        with warnings.catch_warnings(record=True) as seen:
            assert (hetero.matmul(a, a) == 300).all()
        print({(each.category.__name__, each.filename) for each in seen})
    """
    assert run_script(script) == "{('RuntimeWarning', '<string>')}\n"
