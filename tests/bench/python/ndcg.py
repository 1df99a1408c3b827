"""Score query_graph on the benchmark of the semble project, as NDCG@10.

ndcg.py BENCHMARK REPOSITORY,... SERVER...

BENCHMARK has that project's `repos.json` and `annotations/`, and a checkout of each repository under its
name. A labelled file counts at the rank of the first result in it. Each query's score goes to standard error.
"""

import json
import math
import sys
from pathlib import Path
from statistics import mean

from client import Client


def ndcg(files: list[str], wanted: list[str]) -> float:
    ranks = [files.index(it) for it in wanted if it in files]
    return sum(1 / math.log2(it + 2) for it in ranks) / sum(
        1 / math.log2(it + 2) for it in range(len(wanted))
    )


def main() -> None:
    top, client = Path(sys.argv[1]).resolve(), Client(sys.argv[3:])
    roots = {
        it["name"]: it.get("benchmark_root") or "."
        for it in json.loads((top / "repos.json").read_text())
    }
    scores: dict[str, list[float]] = {}
    for name in sys.argv[2].split(","):
        for task in json.loads((top / "annotations" / f"{name}.json").read_text()):
            found = client.value(
                "query_graph", query=task["query"], workspace_path=str(top / name / roots[name])
            )
            files = [str(Path(roots[name], it["file"])) for it in found["results"][:10]]
            wanted = [
                it if isinstance(it, str) else it["path"]
                for it in task["relevant"] + task.get("secondary", [])
            ]
            scores.setdefault(name, []).append(ndcg(files, wanted))
            print(f"{scores[name][-1]:.2f}", task["query"], wanted, files[:4], file=sys.stderr)
    every = mean(it for own in scores.values() for it in own)
    print(json.dumps({"all": every} | {name: round(mean(own), 2) for name, own in scores.items()}))


if __name__ == "__main__":
    main()
