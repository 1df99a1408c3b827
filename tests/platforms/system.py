"""A scratch home in which to run a build of mortise, natively or under Wine or qemu."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


class Server:
    """`mortise serve`, and a small MCP client of it."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        about = {"name": "check", "version": "1"}
        opening = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about}
        self.request("initialize", opening)

    def request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.process.stdin, flush=True)
        replies = (json.loads(line) for line in self.process.stdout)
        return dict(next(reply for reply in replies if reply.get("id") == 1)["result"])

    def text(self, tool: str, **arguments: object) -> str:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        return "\n".join(part["text"] for part in result["content"])


class System:
    def __init__(self, command: list[str], scratch: Path) -> None:
        self.command, self.scratch = command, scratch
        self.is_wine = Path(command[0]).name == "wine"
        self.is_qemu = Path(command[0]).name.startswith("qemu")
        self.is_windows = self.is_wine or sys.platform == "win32"
        kept = ("PATH", "SYSTEMROOT", "TEMP", "LD_LIBRARY_PATH")
        self.variables = {name: os.environ[name] for name in kept if name in os.environ}
        self.home = self.start_wine() if self.is_wine else scratch / "home"
        self.roaming, self.local = self.home / "AppData/Roaming", self.home / "AppData/Local"
        places = {"USERPROFILE": self.home, "APPDATA": self.roaming, "LOCALAPPDATA": self.local}
        self.variables |= {name: self.native(path) for name, path in places.items()}
        self.variables["HOME"] = str(self.home)
        self.data = (self.roaming if self.is_windows else self.home / ".local/share") / "mortise"
        self.work = self.home / "Fïrm ware"
        shutil.copytree(
            HERE / "../../examples/firmware", self.work, ignore=shutil.ignore_patterns(".*")
        )

    def start_wine(self) -> Path:
        """Makes a Wine prefix, and returns its user's home."""
        prefix = self.scratch / "wine"
        self.variables |= {"WINEPREFIX": str(prefix), "WINEDEBUG": "-all", "LANG": "C.UTF-8"}
        subprocess.run(["wineboot", "--init"], env=self.variables, capture_output=True, check=True)
        library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            source = HERE / "bcryptprimitives.c"
            compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-Wall", "-Werror"]
            subprocess.run([*compiler, "-o", str(library), str(source), "-ladvapi32"], check=True)
        return next(it for it in (prefix / "drive_c/users").iterdir() if it.name != "Public")

    def stop(self) -> None:
        if self.is_wine:
            subprocess.run(["wineserver", "--kill"], env=self.variables, check=False)

    def native(self, path: Path) -> str:
        """The path as mortise's system writes it."""
        if not self.is_wine:
            return str(path)
        return "C:\\" + "\\".join(path.relative_to(self.scratch / "wine/drive_c").parts)

    def write(self, path: Path, text: str) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def start(self, *arguments: str, **variables: str) -> "subprocess.Popen[str]":
        with (self.scratch / "log").open("a") as log:
            return subprocess.Popen(
                [*self.command, *arguments],
                cwd=self.work,
                env=self.variables | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )

    def run(self, *arguments: str, **variables: str) -> str:
        process = self.start(*arguments, **variables)
        printed, _ = process.communicate()
        assert process.returncode == 0, f"mortise {' '.join(arguments)} failed: {printed}"
        return printed

    def log(self) -> str:
        """What mortise has written to stderr."""
        return (self.scratch / "log").read_text(encoding="utf-8")

    @contextmanager
    def serve(self, **variables: str) -> Iterator[Server]:
        with self.start("serve", "--tools=direct", **variables) as process:
            yield Server(process)
        assert process.returncode == 0
