"""Score search_history on LoCoMo, by the method that the deja-vu project publishes.

locomo.py DIRECTORY SERVER...

DIRECTORY has one JSON file for each dialogue. Each session of a dialogue becomes a transcript of
Claude Code, and each question is asked as it stands. The weights are tuned on every second dialogue,
starting with the first.
"""

import json
import re
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from client import Client


def write(conversation: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, turns in conversation.items():
        if not re.fullmatch(r"session_\d+", name):
            continue
        date = conversation[f"{name}_date_time"]
        start = datetime.strptime(date, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        lines = (
            {
                "type": "user",
                "timestamp": (start + timedelta(minutes=position)).isoformat(),
                "message": {"content": f"{turn['speaker']}: {turn['text']}"},
            }
            for position, turn in enumerate(turns)
        )
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(it) + "\n" for it in lines))


def hits(path: Path) -> list[tuple[bool, bool]]:
    """For each question, whether a right session is first, and whether one is among five."""
    dialogue, scores = json.loads(path.read_text()), []
    with tempfile.TemporaryDirectory() as top:
        write(dialogue.get("conversation", dialogue), Path(top, "projects", "p"))
        client = Client(["env", f"CLAUDE_CONFIG_DIR={top}", *sys.argv[2:]])
        for question in dialogue["qa"]:
            right = {f"session_{it}" for it in re.findall(r"D(\d+):\d+", str(question["evidence"]))}
            if right:
                results = client.value("search_history", query=question["question"])["results"]
                found = [it["session_id"] in right for it in results]
                scores.append((any(found[:1]), any(found[:5])))
        client.process.kill()
    return scores


def main() -> None:
    paths = sorted(Path(sys.argv[1]).glob("*.json"))
    for name, half in (("tuning", paths[0::2]), ("held out", paths[1::2])):
        scores = [it for path in half for it in hits(path)]
        first, five = (sum(it[at] for it in scores) / len(scores) for at in (0, 1))
        print(json.dumps({"half": name, "questions": len(scores), "first": first, "five": five}))


if __name__ == "__main__":
    main()
