"""Put seeded one-line faults in the project in the current directory, and see which failing tests get_impact names.

faults.py go|python DIRECTORY SERVER...

Only a fault that still compiles and makes some test fail counts. A test is a function, whatever its parameters.
"""

import difflib
import random
import re
import subprocess
import sys
from pathlib import Path

from client import Client

FAULTS = 50
SWAPS = [
    (" == ", " != "),
    (" != ", " == "),
    (" < ", " >= "),
    (" > ", " <= "),
    (" + 1", " + 2"),
    (" && ", " || "),
]
SWAPS += [
    (" and ", " or "),
    ("if not ", "if "),
    ("return true", "return false"),
    ("return True", "return False"),
]


def outcomes(language: str) -> dict[str, bool]:
    """Whether each test passed. It is empty if the tests did not run to their end."""
    command, pattern = {
        "go": (["go", "test", "-vet=off", "-v", "."], r"^--- (PASS|FAIL): (\w+)"),
        "python": (
            [sys.executable, "-B", "-m", "pytest", "-qrA", "--tb=no"],
            r"^(PASS|FAIL|ERROR)\w* \S*?::(?:\w+::)?(\w+)",
        ),
    }[language]
    try:
        output = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=15, check=False
        ).stdout
    except subprocess.TimeoutExpired:
        return {}
    results = sorted(re.findall(pattern, output, re.MULTILINE), reverse=True)
    return {name: verdict == "PASS" for verdict, name in results}


def main() -> None:
    language, directory = sys.argv[1:3]
    client, before = Client(sys.argv[3:]), outcomes(language)
    sources = sorted(
        it
        for it in Path(directory).rglob("*.go" if language == "go" else "*.py")
        if "test" not in it.name
    )
    lines = [
        (path, at, line)
        for path in sources
        for at, line in enumerate(path.read_text().splitlines(keepends=True))
    ]
    faults = [
        (path, at, line.replace(old, new, 1))
        for path, at, line in lines
        for old, new in SWAPS
        if old in line
    ]
    random.Random(1).shuffle(faults)
    count, failing, named_failing, named = 0, 0, 0, 0
    for path, at, line in faults:
        if line.lstrip().startswith(("#", "//")):
            continue
        old = path.read_text().splitlines(keepends=True)
        new = [*old[:at], line, *old[at + 1 :]]
        path.write_text("".join(new))
        failed = {
            name for name, passed in outcomes(language).items() if not passed and before.get(name)
        }
        path.write_text("".join(old))
        if not failed:
            continue
        answer = client.value(
            "get_impact",
            diff="".join(difflib.unified_diff(old, new, str(path), str(path))),
            limit=100_000,
        )
        ours = {(it["name"] or "").split(".")[-1] for it in answer["tests"]} & set(before)
        if failed - ours:
            print(
                f"{path}:{at + 1}", len(failed - ours), *sorted(failed - ours)[:3], file=sys.stderr
            )
        count, failing, named_failing, named = (
            count + 1,
            failing + len(failed),
            named_failing + len(failed & ours),
            named + len(ours),
        )
        if count == FAULTS:
            break
    print(
        f'{{"faults": {count}, "recall": {named_failing / failing}, "share": {named / count / len(before)}}}'
    )


if __name__ == "__main__":
    main()
