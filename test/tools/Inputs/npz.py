"""Packs .npy files as numpy.savez does: npz.py FILE stored|deflated NAME=FILE..."""

import sys
import zipfile
from pathlib import Path

method = zipfile.ZIP_STORED if sys.argv[2] == "stored" else zipfile.ZIP_DEFLATED
with zipfile.ZipFile(sys.argv[1], "w", method) as archive:
    for name, _, path in (member.partition("=") for member in sys.argv[3:]):
        with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
            file.write(Path(path).read_bytes())
