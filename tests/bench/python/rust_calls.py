"""Print the calls of the crate in the current directory as rust-analyzer binds them, for calls.py."""

import json
import os
import re
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

CALL = re.compile(r"(::<.*>)?\(")


@cache
def lines(file: str) -> list[str]:
    return Path(file).read_text().split("\n")


def header(file: str, line: int) -> str:
    """The `impl` or `trait` that a method is in, on one line."""
    starts = (
        at
        for at in range(line, -1, -1)
        if re.match(r"\s*(pub\S* |unsafe )*(impl|trait)\b", lines(file)[at])
    )
    start = next(starts, line)
    return " ".join(lines(file)[start : start + 6]).split("{")[0]


def main() -> None:
    dump = subprocess.check_output(["rust-analyzer", "lsif", "."], text=True)
    items = [json.loads(it) for it in dump.splitlines()]
    by_id = {it["id"]: it for it in items}
    edges: dict[tuple[str, int], list[int]] = defaultdict(list)
    for it in items:
        edges[it["label"], it.get("outV")] += [it["inV"]] if "inV" in it else it.get("inVs", [])
    files = {
        it["id"]: os.path.relpath(it["uri"].removeprefix("file://"))
        for it in items
        if it["label"] == "document"
    }
    spans = {
        span: (
            file,
            by_id[span]["start"]["line"],
            by_id[span]["start"]["character"],
            by_id[span]["end"]["character"],
        )
        for document, file in files.items()
        for span in edges["contains", document]
    }
    bound, methods = defaultdict(set), defaultdict(set)
    for span, (file, line, start, end) in spans.items():
        results = [
            it for each in edges["next", span] for it in edges["textDocument/definition", each]
        ]
        targets = [spans[it] for result in results for it in edges["item", result] if it in spans]
        if file.startswith("..") or not targets:
            continue
        bound[file, line].add(end)
        text, site = lines(file)[line], f"{file}:{line + 1}"
        if text[:start].endswith("fn "):
            methods[text[start:end]].add((site, header(file, line)))
        elif CALL.match(text, end) and not text.lstrip().startswith(("//", "#")):
            there, at, column, _ = targets[0]
            is_function = (
                lines(there)[at][:column].endswith("fn ")
                or lines(there)[at][column:].count("= |") > 0
            )
            print("call" if is_function else "value", site, f"{there}:{at + 1}", sep="\t")
    for namesakes in methods.values():
        for base, outer in namesakes:
            trait = re.search(r"\btrait (\w+)", outer)
            for method in (
                it for it, own in namesakes if trait and re.search(rf"\b{trait[1]}\b.* for ", own)
            ):
                print("override", base, method, sep="\t")
    for file in {file for file, _ in bound}:
        print(f"file\t{file}\t")
        for line in range(len(lines(file))):
            if (file, line) not in bound:
                print(f"skip\t{file}:{line + 1}\t")
            elif {it.end(1) for it in re.finditer(r"(\w)\(", lines(file)[line])} - bound[
                file, line
            ]:
                print(f"value\t{file}:{line + 1}\t")


if __name__ == "__main__":
    main()
