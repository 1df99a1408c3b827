"""Builds mortise for each system, and packs an archive, a wheel and an npm package of it."""

import argparse
import hashlib
import sys
from pathlib import Path

import packages
import workspace
from targets import ALL, TARGET_DIRECTORY

CHECKSUMS = "SHA256SUMS"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev dist", description=__doc__)
    parser.add_argument("systems", nargs="*", metavar="SYSTEM", help=f"any of: {', '.join(ALL)}")
    parser.add_argument("--output", type=Path, default=TARGET_DIRECTORY / "dist", metavar="DIR")
    parser.add_argument("--plugins", type=Path, metavar="DIR", help="take the components from here")
    parser.add_argument("--binary", type=Path, metavar="FILE", help="pack this, and build nothing")
    given = parser.parse_args()
    if unknown := [name for name in given.systems if name not in ALL]:
        parser.error(f"there is no system {unknown[0]}; choose from: {', '.join(ALL)}")
    if given.binary and (len(given.systems) != 1 or not given.plugins):
        parser.error("--binary needs one SYSTEM, and --plugins")

    def save(files: workspace.Files) -> None:
        given.output.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (given.output / name).write_bytes(content)

    release = workspace.release()
    for name in given.systems or ALL:
        target = ALL[name]
        if not given.binary and not target.can_be_linked():
            lack = f"{name} needs Apple's SDK: run this on a Mac, or name the SDK in SDKROOT"
            if given.systems:
                sys.exit(lack)
            print(f"left out, since {lack}", file=sys.stderr)
            continue
        binary = (given.binary or target.build(given.plugins)).read_bytes()
        notices = workspace.notices(target)
        for pack in (packages.archive, packages.wheel, packages.npm_binary):
            save(pack(release, target, binary, notices))

    save(workspace.plugins(given.plugins or TARGET_DIRECTORY / "components/wasm32-wasip2/plugin"))
    save(packages.npm_launcher(release) | {"server.json": release.server.encode()})
    files = sorted(it for it in given.output.iterdir() if it.is_file() and it.name != CHECKSUMS)
    sums = "".join(f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in files)
    save({CHECKSUMS: sums.encode()})
    print(given.output)


if __name__ == "__main__":
    main()
