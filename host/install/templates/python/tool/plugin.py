"""The host has checked each call's arguments against the schema in manifest.json."""

import json
import os
import traceback
from collections.abc import Callable

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.tools import Audience, Reply


def greet(name: str) -> dict[str, str]:
    if not name:
        raise Err("`name` is empty; say whom to greet")
    return {"text": f"Hello, {name}"}


HANDLERS: dict[str, Callable[..., object]] = {"my_plugin_greet": greet}


def describe(error: Exception) -> str:
    """The message for the caller. Unless a tool raised it as text, it says where it came from."""
    if isinstance(error, Err) and isinstance(error.value, str):
        return error.value
    # An error from the host is a record, whose message has the cause and the fix.
    cause = getattr(error.value, "message", error.value) if isinstance(error, Err) else repr(error)
    frames = traceback.extract_tb(error.__traceback__)[1:]
    places = (f"in {it.name}, {os.path.basename(it.filename)}:{it.lineno}" for it in frames)
    return "\n  ".join([str(cause), *places])


class Tools(exports.Tools):
    def call(self, tool: str, arguments: str, audience: Audience) -> Reply:
        # The host asks this to find a manifest that is out of date.
        if tool == "mortise:tools":
            return Reply(value=json.dumps({"tools": list(HANDLERS)}), view=[])
        try:
            return Reply(value=json.dumps(HANDLERS[tool](**json.loads(arguments))), view=[])
        except Exception as error:
            raise Err(describe(error)) from error

    def run_job(self, name: str, arguments: str) -> str:
        raise Err(f"there is no job {name}")
