"""The packages of a release. Each function returns one file, under its name."""

import base64
import gzip
import hashlib
import io
import json
import stat
import tarfile
import zipfile

from targets import ALL, ROOT, Target
from workspace import Files, Release, tracked

# Every file has this date, so that the same input gives the same package.
DATE = (2000, 1, 1, 0, 0, 0)
SECONDS = 946_684_800


def mode(path: str) -> int:
    name = path.rpartition("/")[2]
    return (
        0o755 if name in ("mortise", "mortise.exe", "mortise.js") or name.endswith(".sh") else 0o644
    )


def below(directory: str, files: Files) -> Files:
    return {f"{directory}/{path}": content for path, content in files.items()}


def as_tar(files: Files) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in sorted(files.items()):
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode, entry.mtime = len(content), mode(path), SECONDS
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), compresslevel=6, mtime=0)


def as_zip(files: Files) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path, DATE)
            entry.external_attr = (stat.S_IFREG | mode(path)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def archive(release: Release, target: Target, binary: bytes, notices: Files) -> Files:
    name = f"mortise-{release.version}-{target.triple}"
    manual = tracked("README.md", "CHANGELOG.md", "docs", "wit", "examples")
    files = below(name, {target.program: binary} | manual | notices)
    return (
        {f"{name}.zip": as_zip(files)}
        if target.system == "win32"
        else {f"{name}.tar.gz": as_tar(files)}
    )


def wheel(release: Release, target: Target, binary: bytes, notices: Files) -> Files:
    module = release.name.replace("-", "_")
    name, tag = f"{module}-{release.version}", f"py3-none-{target.wheel_tag}"
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {release.name}",
        f"Version: {release.version}",
        f"Summary: {release.description}",
        f"License-Expression: {release.licence}",
        "Requires-Python: >=3.8",
        "Description-Content-Type: text/markdown",
        "",
        (ROOT / "README.md").read_text(encoding="utf-8"),
        # The MCP registry takes this as proof that the package is the server's.
        f"<!-- mcp-name: {release.server_name} -->\n",
    ]
    about = {
        "METADATA": "\n".join(metadata),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: mortise\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": f"[console_scripts]\n{release.name} = {module}:main\n",
    }
    files = {
        f"{module}.py": (ROOT / "dist/launchers" / f"{module}.py").read_bytes(),
        f"{name}.data/scripts/{target.program}": binary,
        **below(f"{name}.dist-info/licenses", notices),
        **below(f"{name}.dist-info", {path: text.encode() for path, text in about.items()}),
    }
    record = ""
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(content)}\n"
    files[f"{name}.dist-info/RECORD"] = f"{record}{name}.dist-info/RECORD,,\n".encode()
    return {f"{name}-{tag}.whl": as_zip(files)}


def npm(release: Release, name: str, fields: dict[str, object], files: Files) -> Files:
    about = {
        "version": release.version,
        "description": release.description,
        "license": release.licence,
    }
    manifest = json.dumps({"name": name, **about, **fields}, indent=2).encode()
    return {
        f"{name}-{release.version}.tgz": as_tar(
            below("package", files | {"package.json": manifest})
        )
    }


def npm_binary(release: Release, target: Target, binary: bytes, notices: Files) -> Files:
    """The binary for one system. It works alone too."""
    program = f"bin/{target.program}"
    fields: dict[str, object] = {
        "bin": {"mortise": program},
        "os": [target.system],
        "cpu": [target.cpu],
    }
    if target.system == "linux":
        fields["libc"] = ["glibc"]
    name = f"{release.name}-{target.system}-{target.cpu}"
    return npm(release, name, fields, {program: binary} | notices)


def npm_launcher(release: Release) -> Files:
    """The package that users name. npm installs only the binary that fits with it."""
    fields: dict[str, object] = {
        "mcpName": release.server_name,
        "type": "module",
        "bin": {"mortise": "mortise.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"{release.name}-{name}": release.version for name in ALL},
    }
    files = {"mortise.js": (ROOT / "dist/launchers/mortise.js").read_bytes()}
    return npm(
        release, release.name, fields, files | tracked("README.md", "LICENSE-APACHE", "LICENSE-MIT")
    )
