"""Score the call graph of the current directory against a compiler's.

calls.py TRUTH SERVER...

Each row of TRUTH has three fields, with tabs between them. A place is `file:line`.

    file      PATH              the compiler has read this file
    call      SITE    TARGET    the compiler binds a call there to that function
    may       SITE    TARGET    that is a right target, but need not be found
    override  BASE    METHOD    a call of BASE may run METHOD
    value     SITE              a value is called there, whose function the compiler does not know
    skip      PLACE             the compiler has not read this line, or cannot bind its calls

The disagreements go to standard error.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from client import Client


def main() -> None:
    rows: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for line in Path(sys.argv[1]).read_text().splitlines():
        kind, first, second = line.split("\t")
        rows[kind][first].add(second)

    def is_read(place: str) -> bool:
        return place.rsplit(":", 1)[0] in rows["file"] and place not in rows["skip"]

    def allowed(site: str) -> set[str]:
        found = rows["call"][site] | rows["may"][site]
        waiting = list(found)
        while waiting:
            more = rows["override"][waiting.pop()] - found
            found |= more
            waiting += more
        return found

    graph = Client(sys.argv[2:]).value("export_graph")
    ours = {
        (f"{it['call_file']}:{it['call_line']}", f"{to['file']}:{to['line']}"): it
        for it in graph["calls"]
        for to in it.get("candidates") or [it]
        if it["file"]
    }
    theirs = {(site, it) for site, all_ in rows["call"].items() for it in all_ if is_read(it)}
    read = {edge for edge in ours if all(map(is_read, edge))}
    right = {edge for edge in read if edge[1] in allowed(edge[0])}
    unjudged = {edge for edge in read - right if edge[0] in rows["value"]}
    guesses = {edge for edge in read - unjudged if ours[edge].get("guessed")}
    for what, edges in [("wrong", read - right - unjudged), ("missed", theirs - read)]:
        for edge in sorted(edges):
            print(what + "?" * (edge in guesses), *edge, file=sys.stderr)
    scores = {
        "edges": len(read),
        "precision": len(right) / len(read - unjudged),
        "recall": len(theirs & read) / len(theirs),
        "unjudged": len(unjudged),
        "guesses": len(guesses),
        "right_guesses": len(guesses & right),
    }
    print(json.dumps(scores))


if __name__ == "__main__":
    main()
