"""Print the calls of the C++ project in the current directory as clang binds them, for calls.py.

clang_calls.py EVERY COMPILER_FLAG...

It reads every EVERY-th source file that is no test, with the project's headers that those include.
"""

import ctypes
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

clang = import_module("clang.cindex")
# The bindings have no types.
Cursor: TypeAlias = Any
FUNCTIONS = {
    "FUNCTION_DECL",
    "CXX_METHOD",
    "CONSTRUCTOR",
    "DESTRUCTOR",
    "CONVERSION_FUNCTION",
    "FUNCTION_TEMPLATE",
}


def place(cursor: Cursor) -> str:
    file = cursor.location.file
    return f"{os.path.relpath(file.name)}:{cursor.location.line}" if file else "..:0"


def overridden(method: Cursor) -> list[Cursor]:
    found, count = ctypes.POINTER(clang.Cursor)(), ctypes.c_uint()
    clang.conf.lib.clang_getOverriddenCursors(method, ctypes.byref(found), ctypes.byref(count))
    return [found[at] for at in range(count.value)]


def identity(function: Cursor) -> str:
    """The same for a function's prototype, its definition and a template's instances."""
    template = clang.conf.lib.clang_getSpecializedCursorTemplate(function)
    return str((template if template is not None else function).get_usr())


class Truth:
    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}
        self.rows: set[tuple[str, str, str]] = set()
        self.lines: set[str] = set()
        self.virtual: set[tuple[str, str]] = set()
        self.unbound: set[tuple[str, str]] = set()

    def call(self, cursor: Cursor, source: list[str]) -> None:
        target = cursor.referenced
        callee = next(iter(cursor.get_children()), cursor)
        site = place(callee if callee.kind.name == "MEMBER_REF_EXPR" else cursor)
        if target is None or target.kind.name not in FUNCTIONS:
            self.rows.add(("value", site, ""))
            return
        # A conversion, a copy or a macro makes a call that is not written.
        line = source[int(site.rsplit(":", 1)[1]) - 1]
        name = (
            target.spelling.split("<")[0] if target.kind.name == "CONSTRUCTOR" else target.spelling
        )
        is_copy = target.kind.name == "CONSTRUCTOR" and (
            target.is_copy_constructor() or target.is_move_constructor()
        )
        is_written = (
            name.removeprefix("operator")[: 1 if name in ("operator[]", "operator()") else None]
            in line
        )
        is_implicit = is_copy or target.kind.name == "CONVERSION_FUNCTION"
        self.rows.add(("call" if is_written and not is_implicit else "may", site, identity(target)))
        if target.kind.name == "CONSTRUCTOR":
            self.rows.add(("may", site, identity(target.semantic_parent)))

    def read(self, top: Cursor) -> None:
        source = Path(top.location.file.name).read_text(errors="replace").split("\n")
        for cursor in top.walk_preorder():
            if not cursor.location.file or cursor.location.file.name != top.location.file.name:
                continue
            kind = cursor.kind.name
            self.lines.add(place(cursor))
            is_pure = kind == "CXX_METHOD" and cursor.is_pure_virtual_method()
            is_written = kind not in FUNCTIONS or not cursor.is_default_method()
            if cursor.kind.is_declaration() and is_written and (is_pure or cursor.is_definition()):
                self.definitions[cursor.get_usr()] = place(cursor)
            if kind == "CXX_METHOD":
                for base in overridden(cursor):
                    base._tu = cursor._tu
                    self.rows.add(("override", identity(base), identity(cursor)))
                # In a template, clang cannot tell which method is overridden.
                if any(
                    it.kind.name == "CXX_OVERRIDE_ATTR" for it in cursor.get_children()
                ) and not overridden(cursor):
                    self.unbound.add((cursor.spelling, identity(cursor)))
                if cursor.is_virtual_method():
                    self.virtual.add((cursor.spelling, identity(cursor)))
            elif kind == "CALL_EXPR":
                self.call(cursor, source)
            elif kind == "OVERLOADED_DECL_REF":
                self.rows.add(("value", place(cursor), ""))


def main() -> None:
    sources = sorted(
        it for it in Path().rglob("*") if it.suffix in (".cc", ".cpp") and "test" not in str(it)
    )
    headers = subprocess.check_output(["clang-19", "-print-resource-dir"], text=True).strip()
    truth, seen = Truth(), set()
    for source in sources[:: int(sys.argv[1])]:
        unit = clang.Index.create().parse(str(source), [*sys.argv[2:], f"-I{headers}/include"])
        if any(it.severity >= clang.Diagnostic.Error for it in unit.diagnostics):
            continue
        for top in unit.cursor.get_children():
            if not place(top).startswith("..") and (place(top), top.spelling) not in seen:
                seen.add((place(top), top.spelling))
                truth.read(top)
    for file in {it.rsplit(":", 1)[0] for it in truth.lines}:
        print(f"file\t{file}\t")
        count = Path(file).read_bytes().count(b"\n")
        for line in {f"{file}:{it}" for it in range(count + 2)} - truth.lines:
            print(f"skip\t{line}\t")
    for name, method in truth.unbound:
        truth.rows |= {("override", it, method) for own, it in truth.virtual if own == name}
    for kind, *parts in truth.rows:
        print(kind, *(truth.definitions.get(it, it) for it in parts), sep="\t")


if __name__ == "__main__":
    main()
