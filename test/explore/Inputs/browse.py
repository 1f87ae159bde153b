"""Opens a report in headless Chromium, and prints what a reader would see.

usage: browse.py PAGE

A copy of the page gets one more script, which clicks through the passes.
"""

import html
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    visit = (Path(__file__).parent / "visit.js").read_text()
    page = Path(sys.argv[1]).read_text()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "page.html"
        copy.write_text(f"{page}<script>{visit}</script>")
        result = subprocess.run(
            [
                *("chromium", "--headless", "--disable-gpu", "--dump-dom"),
                # Its sandbox cannot start in a container, and the page is ours.
                *("--no-sandbox", "--disable-dev-shm-usage"),
                *("--disable-background-networking", "--no-proxy-server"),
                "--host-resolver-rules=MAP * ~NOTFOUND",
                *("--enable-logging=stderr", f"--user-data-dir={folder}/profile"),
                copy.as_uri(),
            ],
            capture_output=True,
            text=True,
            check=True,
            timeout=120,
        )
    # Exceptions, and anything that the page's policy blocks, reach the console.
    complaints = [line for line in result.stderr.splitlines() if ":CONSOLE" in line]
    seen = re.search(r'<pre id="seen">(.*?)</pre>', result.stdout, re.DOTALL)
    if complaints or not seen:
        print(*complaints, "the page failed", sep="\n", file=sys.stderr)
        return 1
    print(html.unescape(seen[1]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
