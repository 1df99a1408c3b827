"""Print each symbol of the C project in the current directory with its uses, as clang sees them.

clang_truth.py COMPILE_COMMANDS DIRECTORY
"""

import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

clang = import_module("clang.cindex")
# The bindings have no types.
Cursor: TypeAlias = Any
USES = {"DECL_REF_EXPR", "MEMBER_REF_EXPR", "MEMBER_REF", "TYPE_REF", "MACRO_INSTANTIATION"}


def place(cursor: Cursor) -> str | None:
    """Where a name is written. A name from a macro's body counts where the macro is used."""
    file, line = clang.c_object_p(), clang.c_uint()
    clang.conf.lib.clang_getFileLocation(
        cursor.location, clang.byref(file), clang.byref(line), None, None
    )
    path = os.path.relpath(clang.File(file).name) if file else ".."
    return None if path.startswith("..") else f"{path}:{line.value}"


def targets(top: Cursor) -> Iterator[tuple[Cursor, Cursor]]:
    for cursor in top.walk_preorder():
        target = cursor.referenced if cursor.kind.name in USES else None
        if target is not None and target.spelling.isidentifier():
            parent = target.semantic_parent
            if parent is None or parent.kind.name != "FUNCTION_DECL":
                yield cursor, target


def main() -> None:
    database, directory = sys.argv[1:]
    resources = subprocess.check_output(["clang-19", "-print-resource-dir"], text=True).strip()
    uses: dict[str, set[str]] = defaultdict(set)
    definitions: dict[str, str] = {}
    seen: set[str] = set()
    for entry in json.loads(Path(database).read_text()):
        if not os.path.relpath(entry["file"]).startswith(f"{directory}/"):
            continue
        flags = [it for it in shlex.split(entry["command"]) if it.startswith(("-D", "-I"))]
        options = clang.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
        unit = clang.Index.create().parse(
            entry["file"], [*flags, "-isystem", f"{resources}/include"], options=options
        )
        for top in unit.cursor.get_children():
            key = f"{top.location.file} {top.location.offset} {top.kind}"
            if key in seen or not (start := place(top)):
                continue
            seen.add(key)
            if top.is_definition() or (
                top.kind.name == "VAR_DECL" and top.storage_class.name != "EXTERN"
            ):
                definitions[top.get_usr()] = f"{start}:{top.spelling}"
            for cursor, target in targets(top):
                usr, own = target.get_usr(), place(target)
                if target.kind.name not in {"FUNCTION_DECL", "VAR_DECL", "STRUCT_DECL"} and own:
                    usr = f"{own}:{target.spelling}"
                    definitions[usr] = usr
                if used := place(cursor):
                    uses[usr].add(used)
    named = {definitions[usr]: sorted(places) for usr, places in uses.items() if usr in definitions}
    files = sorted({it.split(":")[0] for places in named.values() for it in places})
    json.dump({"files": files, "uses": named}, sys.stdout)


if __name__ == "__main__":
    main()
