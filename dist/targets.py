"""The systems that mortise is packaged for, and how its binary is built for each."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET_DIRECTORY = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
GLIBC = "2.28"


@dataclass(frozen=True)
class Target:
    triple: str
    wheel_tag: str
    # As Node.js names them.
    system: str
    cpu: str

    @property
    def program(self) -> str:
        return "mortise.exe" if self.system == "win32" else "mortise"

    def can_be_linked(self) -> bool:
        """macOS needs Apple's frameworks, which come only with its SDK."""
        return self.system != "darwin" or sys.platform == "darwin" or "SDKROOT" in os.environ

    def build(self, plugins: Path | None) -> Path:
        """Builds the binary. With `plugins`, it holds those components, and needs no clang."""
        environment = dict(os.environ, MACOSX_DEPLOYMENT_TARGET="11.0")
        if plugins:
            copies = TARGET_DIRECTORY / "prebuilt-components"
            shutil.rmtree(copies, ignore_errors=True)
            copies.mkdir(parents=True)
            for component in plugins.glob("*.wasm"):
                shutil.copy(component, copies)
            environment["MORTISE_COMPONENTS"] = str(copies)
        command = "build" if self.system == sys.platform == "darwin" else "zigbuild"
        target = f"{self.triple}.{GLIBC}" if self.system == "linux" else self.triple
        subprocess.run(["rustup", "--quiet", "target", "add", self.triple], check=True, cwd=ROOT)
        subprocess.run(
            ["cargo", command, "--locked", "--release", "-p", "mortise-mcp", "--target", target],
            check=True,
            cwd=ROOT,
            env=environment,
        )
        return TARGET_DIRECTORY / self.triple / "release" / self.program


MANYLINUX = f"manylinux_{GLIBC.replace('.', '_')}"
ALL = {
    f"{target.system}-{target.cpu}": target
    for target in [
        Target("x86_64-unknown-linux-gnu", f"{MANYLINUX}_x86_64", "linux", "x64"),
        Target("aarch64-unknown-linux-gnu", f"{MANYLINUX}_aarch64", "linux", "arm64"),
        Target("x86_64-pc-windows-gnu", "win_amd64", "win32", "x64"),
        Target("aarch64-apple-darwin", "macosx_11_0_arm64", "darwin", "arm64"),
        Target("x86_64-apple-darwin", "macosx_11_0_x86_64", "darwin", "x64"),
    ]
}
