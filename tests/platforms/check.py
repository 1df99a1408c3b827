"""Takes a build of mortise through its main jobs. Usage: check.py [wine | qemu-aarch64 …] MORTISE"""

import json
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

from system import System

MEMORY = {"OPENGROK_ENABLE_MEMORY_TOOLS": "true"}


def expect(text: str, *parts: str, without: str = "\0") -> None:
    assert all(part in text for part in parts) and without not in text, f"{parts} in:\n{text}"


def callers(system: System, *arguments: str) -> str:
    return system.run("call", "get_callers", "func=packet_alloc", *arguments)


def the_config_decides_the_callers(system: System) -> None:
    expect(callers(system, "config_path=configs/gateway.config"), "radio/mesh.c:6", without="usb.c")
    expect(callers(system, "config_path=configs/wired.config"), "usb.c:6", without="mesh.c")


def an_absolute_path_matches_in_each_form(system: System) -> None:
    top = system.native(system.work)
    forms = (
        [top, top.upper(), top.replace("\\", "/"), f"\\\\?\\{top}"] if system.is_windows else [top]
    )
    for form in forms:
        file = system.native(system.work / "usb.c").replace(top, form)
        expect(
            system.run("call", "get_outline", f"workspace_path={form}", f"path={file}"), "usb_poll"
        )
    directory = top.lower() if system.is_windows else top
    entry = {"directory": directory, "file": "usb.c", "command": "cc -DCONFIG_USB=1 -c usb.c"}
    database = system.write(system.work / "build/compile_commands.json", json.dumps([entry]))
    expect(callers(system, f"config_path={system.native(database)}"), "usb.c:6", without="mesh.c")


def an_edit_shows_in_the_next_answer(system: System) -> None:
    with system.serve() as server:
        for number in range(12):
            code = f"void added_{number}(void) {{ packet_alloc(1); }}\r\n"
            system.write(system.work / f"new{number // 4}/added.c", code)
            expect(server.text("get_callers", func="packet_alloc"), f"added_{number} ")
        (system.work / "new2/added.c").rename(system.work / "new2/Added.c")
        expect(server.text("get_callers", func="packet_alloc"), "2/Added.c", without="2/added.c")
        # This comes last, since Wine goes on reporting a renamed directory by its old name.
        (system.work / "new2").rename(system.work / "moved")
        expect(server.text("get_callers", func="packet_alloc"), "moved/Added.c", without="new2")
        for name in ("new0", "new1", "moved"):
            shutil.rmtree(system.work / name)
        expect(server.text("get_callers", func="packet_alloc"), "usb.c", without="added_")
    expect(system.log(), without="not watched")
    assert not list(system.work.rglob(".mortise-*"))


def a_store_is_replaced_while_it_is_open(system: System) -> None:
    with system.serve() as server:
        expect(server.text("get_callers", func="packet_alloc"), "usb.c")
        system.write(system.work / ".crag-mcp/crag-graph.graph.stamp", "from elsewhere")
        expect(callers(system), "usb.c")
        expect(server.text("get_callers", func="packet_alloc"), "usb.c")


def history_is_searched_and_rebuilt(system: System) -> None:
    def line(text: str) -> str:
        about = {
            "uuid": text,
            "timestamp": "2026-03-01T10:00:00Z",
            "cwd": system.native(system.work),
        }
        return json.dumps({"type": "user", "message": {"content": text}, **about}) + "\n"

    session = system.write(system.home / ".claude/projects/firmware/one.jsonl", line("ripe apples"))
    # Under emulation, compiling the plugin takes longer than a server waits for a job.
    system.run("index", "--only=history")
    with system.serve() as server, session.open("a") as transcript:
        expect(server.text("search_history", query="ripe"), "apples")
        print(line("sour cherries"), end="", file=transcript, flush=True)
        expect(server.text("search_history", query="sour"), "cherries")
        system.run("index", "--rebuild", "--only=history")
        expect(
            server.text("search_history", query="sour", directory=system.native(system.work)),
            "cherries",
        )
    for database in (system.data / "databases").iterdir():
        database.write_bytes(b"damaged" * 1000)
    expect(system.run("call", "search_history", "query=ripe"), "apples")


def a_script_calls_tools(system: System) -> None:
    code = "const found: any = tools.get_callers({func: 'packet_alloc'}); return found.callers.map(it => it.name)"
    expect(system.run("run", "-e", code), "usb_poll")


def the_memory_bank_loses_no_write(system: System) -> None:
    note = "filename=investigation-log.md"
    system.run("call", "opengrok_update_memory", note, "content=first", **MEMORY)
    # qemu takes 5 GB for each process, to keep track of the address space that wasmtime reserves.
    contents = [f"finding-{number}" for number in range(2 if system.is_qemu else 6)]
    writers = [
        system.start("call", "opengrok_update_memory", note, f"content={it}", **MEMORY)
        for it in contents
    ]
    assert all(writer.communicate() and writer.returncode == 0 for writer in writers)
    expect(system.run("call", "opengrok_read_memory", note, **MEMORY), "first", *contents)
    assert not list((system.home / ".config/opengrok-mcp").rglob(".mortise*"))


def setup_is_undone(system: System) -> None:
    mine = '{\r\n  // Mine\r\n  "mcpServers": {}\r\n}\r\n'
    files = [system.write(system.home / ".cursor/mcp.json", mine)]
    if system.is_windows:
        package = system.local / "Packages/Claude_abc/LocalCache/Roaming/Claude"
        files.append(system.write(package / "claude_desktop_config.json", mine))
    clients = "--client=cursor,claude-desktop,zed"
    system.run("setup", "--yes", "--no-warm", clients)
    for file in files:
        expect(file.read_text(encoding="utf-8"), '"mortise"', "--stdio")
    states = {
        it["name"]: it["state"] for it in json.loads(system.run("status", "--json"))["clients"]
    }
    assert [states[name] for name in ("cursor", "claude-desktop", "zed")] == ["connected"] * 3, (
        states
    )
    system.run("setup", "--remove", "--yes")
    assert all(file.read_bytes() == mine.encode() for file in files)


def private_files_are_private(system: System) -> None:
    key = system.work / "signing.key"
    system.run("plugin", "keygen", "--no-password", f"--key={system.native(key)}")
    for path in (key, system.data / "databases", system.work / ".crag-mcp/crag-graph.graph.redb"):
        if sys.platform == "win32":
            listed = subprocess.run(["icacls", path], capture_output=True, text=True, check=True)
            expect(listed.stdout, without="(I)")
        else:
            # Wine turns an access control list into a mode.
            assert path.stat().st_mode & 0o007 == 0, f"{path} has the mode {path.stat().st_mode:o}"


CHECKS = [
    the_config_decides_the_callers,
    an_absolute_path_matches_in_each_form,
    an_edit_shows_in_the_next_answer,
    a_store_is_replaced_while_it_is_open,
    history_is_searched_and_rebuilt,
    a_script_calls_tools,
    the_memory_bank_loses_no_write,
    setup_is_undone,
    private_files_are_private,
]


def main() -> None:
    *runner, program = sys.argv[1:]
    command, failures = [*runner, str(Path(shutil.which(program) or program).absolute())], 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        system = System(command, Path(scratch).resolve())
        for check in CHECKS:
            system.write(system.scratch / "log", "")
            try:
                check(system)
                expect(system.log(), without="cannot keep compiled plugins")
                print(f"ok      {check.__name__}", flush=True)
            except Exception:  # noqa: BLE001 (any failure is reported, and the rest still run)
                failures += 1
                print(
                    f"FAILED  {check.__name__}\n{traceback.format_exc()}{system.log()}", flush=True
                )
        system.stop()
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
