"""Runs a command, and presses Ctrl-C once it has tried a third schedule."""

import signal
import subprocess
import sys

with subprocess.Popen(sys.argv[1:], stderr=subprocess.PIPE, text=True) as process:
    assert process.stderr
    tried = 0
    for line in process.stderr:
        if "trying" in line and (tried := tried + 1) == 3:
            process.send_signal(signal.SIGINT)
print("status", process.returncode)
