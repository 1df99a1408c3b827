"""Score the call graph on PyCG's micro-benchmark.

pycg.py SNIPPETS SERVER...

SNIPPETS is the directory of that name in a checkout of PyCG. Only calls of functions that a snippet
defines count. The disagreements go to standard error.
"""

import ast
import json
import sys
from collections import Counter
from pathlib import Path

from client import Client

# For each function of a file: its first and last line, and PyCG's name for it.
Functions = list[tuple[int, int, str]]


def collect(node: ast.AST, owner: str, found: Functions, lambdas: Counter[str]) -> None:
    for child in ast.iter_child_nodes(node):
        name = owner
        if isinstance(child, ast.Lambda):
            lambdas[owner] += 1
            name = f"{owner}.<lambda{lambdas[owner]}>"
        elif isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            name = f"{owner}.{child.name}"
        if isinstance(child, ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef):
            found.append((child.lineno, child.end_lineno or child.lineno, name))
        collect(child, name, found, lambdas)


def edges(client: Client, snippet: Path) -> tuple[set[tuple[str, str]], set[str]]:
    """Our edges under PyCG's names, and the names of all functions."""
    files: dict[str, Functions] = {}
    modules = {}
    for path in snippet.rglob("*.py"):
        file = str(path.relative_to(snippet))
        modules[file] = file.removesuffix(".py").replace("/", ".").removesuffix(".__init__")
        collect(ast.parse(path.read_text()), modules[file], files.setdefault(file, []), Counter())
    graph, found = client.value("export_graph", workspace_path=str(snippet)), set()
    named = {(it["file"], it["line"]) for it in graph["functions"]}
    for call in graph["calls"]:
        file, line = call["call_file"], call["call_line"]
        around = [it[2] for it in files[file] if it[0] <= line <= it[1] and (file, it[0]) in named]
        for target in call.get("candidates") or [call]:
            for first, _, name in files.get(target["file"], []):
                if first == target["line"]:
                    found.add((around[-1] if around else modules[file], name))
    return found, {it[2] for functions in files.values() for it in functions}


def main() -> None:
    client, counts = Client(sys.argv[2:]), Counter[str]()
    for truth in sorted(Path(sys.argv[1]).resolve().rglob("callgraph.json")):
        ours, functions = edges(client, truth.parent)
        calls = json.loads(truth.read_text()).items()
        theirs = {(caller, it) for caller, callees in calls for it in callees if it in functions}
        counts.update(ours=len(ours), theirs=len(theirs), both=len(ours & theirs))
        if ours != theirs:
            print(
                *truth.parts[-3:-1],
                "wrong",
                *ours - theirs,
                "missed",
                *theirs - ours,
                file=sys.stderr,
            )
    print(
        json.dumps(
            {
                "precision": counts["both"] / counts["ours"],
                "recall": counts["both"] / counts["theirs"],
            }
        )
    )


if __name__ == "__main__":
    main()
