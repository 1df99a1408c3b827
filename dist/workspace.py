"""What a release takes from the workspace: its description, its plugins and its licence notices."""

import functools
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from targets import ROOT, Target

# Each file's path in a package, and its content.
Files = dict[str, bytes]

NOTICE = re.compile(r"(licen[cs]e|copying|copyright|notice)(?!.*\.rs$)", re.IGNORECASE)


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    description: str
    licence: str
    # The text of server.json.
    server: str

    @property
    def server_name(self) -> str:
        return str(json.loads(self.server)["name"])


def output(*command: str) -> str:
    return subprocess.run(command, check=True, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def crates() -> list[dict[str, Any]]:
    metadata = output("cargo", "metadata", "--locked", "--format-version=1")
    return list(json.loads(metadata)["packages"])


def release() -> Release:
    host = next(crate for crate in crates() if crate["name"] == "mortise-mcp")
    # The MCP registry names a server after the account that publishes it.
    owner = os.environ.get("GITHUB_REPOSITORY_OWNER", "OWNER")
    server = json.loads((ROOT / "server.json").read_text().replace("OWNER", owner))
    for versioned in [server, *server["packages"]]:
        versioned["version"] = host["version"]
    text = json.dumps(server, indent=2) + "\n"
    return Release(host["name"], host["version"], host["description"], host["license"], text)


def bundled() -> list[tuple[str, dict[str, Any]]]:
    """The crate and the manifest of each bundled plugin."""
    found = []
    for crate in crates():
        manifest = Path(crate["manifest_path"]).with_name("manifest.json")
        groups = [ROOT / "plugins", ROOT / "plugins/config", ROOT / "grammars"]
        if manifest.parent.parent in groups and manifest.is_file():
            found.append((crate["name"], json.loads(manifest.read_bytes())))
    return found


def plugins(components: Path) -> Files:
    """The bundled plugins, under the names that a release gives them."""
    files = {}
    for crate, manifest in bundled():
        name = f"{manifest['name']}-{manifest['version']}.wasm"
        built = components / f"{crate.replace('-', '_')}.wasm"
        files[name] = (built if built.is_file() else components / name).read_bytes()
    return files


def tracked(*paths: str) -> Files:
    """The files at or below these paths, without what running an example leaves there."""
    found = (file for path in paths for file in [ROOT / path, *(ROOT / path).rglob("*")])
    names = (file.relative_to(ROOT) for file in found if file.is_file())
    return {
        name.as_posix(): (ROOT / name).read_bytes()
        for name in names
        if not any(part.startswith(".") for part in name.parts)
    }


def notices(target: Target) -> Files:
    """mortise's licences, and the notices of all that is inside the binary."""
    tree = ["cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none"]
    components = [f"--package={crate}" for crate, _ in bundled()]
    listed = output(*tree, "--package=mortise-mcp", f"--target={target.triple}")
    listed += output(*tree, *components, "--target=wasm32-wasip2")
    used = {tuple(line.split()[:2]) for line in listed.splitlines()}

    files = tracked("LICENSE-APACHE", "LICENSE-MIT")
    index = "mortise holds these crates. The folder of each has the notices that it comes with.\n"
    for crate in crates():
        if crate["source"] and (crate["name"], f"v{crate['version']}") in used:
            top = Path(crate["manifest_path"]).parent
            index += f"{top.name}: {crate['license']} {crate['repository'] or ''}\n"
            # A crate that bundles a C library has that library's notice further down.
            for file in (it for it in top.rglob("*") if NOTICE.match(it.name) and it.is_file()):
                files[f"notices/{file.relative_to(top.parent).as_posix()}"] = file.read_bytes()
    rust = Path(output("rustc", "--print=sysroot").strip(), "share/doc/rust")
    files["notices/rust-standard-library.html"] = (rust / "COPYRIGHT-library.html").read_bytes()
    return files | {"notices/README": index.encode()}
