"""Starts mortise under its package's name, which is what `uvx mortise-mcp` runs."""

import os
import subprocess
import sys
from importlib.metadata import files


def main() -> None:
    installed = files("mortise-mcp") or []
    program = next(str(it.locate()) for it in installed if it.name in ("mortise", "mortise.exe"))
    # On Windows, `exec` would return at once and leave the client's pipes behind.
    if sys.platform == "win32":
        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    os.execv(program, [program, *sys.argv[1:]])
