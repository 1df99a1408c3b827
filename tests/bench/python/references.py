"""Score find_references on 500 seeded symbols, and print the precision and the recall.

references.py TRUTH CONFIG SERVER...

CONFIG may be empty. The disagreements go to standard error.
"""

import json
import random
import sys
from pathlib import Path

from client import Client

SYMBOLS = 500


def main() -> None:
    truth, client = json.loads(Path(sys.argv[1]).read_text()), Client(sys.argv[3:])
    config = {"config_path": sys.argv[2]} if sys.argv[2] else {}
    files, unmarked, right, wanted, found, marked = set(truth["files"]), 0, 0, 0, 0, 0
    for symbol in random.Random(1).sample(sorted(truth["uses"]), SYMBOLS):
        answer = client.value("find_references", symbol=symbol, limit=100_000, **config)
        is_macro = any(it["kind"] == "macro" for it in answer.get("definitions", []))
        rows = {
            f"{it['file']}:{it['line']}": it
            for it in answer.get("references", [])
            if it["file"] in files
        }
        theirs = set(truth["uses"][symbol])
        # No compiler lists an implementation, and clang lists no macro that another one expands.
        claimed = {
            place
            for place, it in rows.items()
            if "doubt" not in it
            and it["kind"] != "implementation"
            and not (is_macro and "macro" in it)
        }
        unmarked, right = unmarked + len(claimed), right + len(claimed & theirs)
        wanted, found = wanted + len(theirs), found + len(theirs & set(rows))
        marked += sum("doubt" in rows[it] for it in theirs & set(rows))
        for what, places in [("wrong", claimed - theirs), ("missed", theirs - set(rows))]:
            if places:
                print(what, len(places), symbol, *sorted(places)[:2], file=sys.stderr)
    print(
        json.dumps(
            {"precision": right / unmarked, "recall": found / wanted, "marked": marked / wanted}
        )
    )


if __name__ == "__main__":
    main()
