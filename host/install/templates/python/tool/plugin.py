"""The host has checked each call's arguments against the schema in manifest.json."""

import json
from collections.abc import Callable

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.tools import Audience, Reply


def greet(name: str) -> dict[str, str]:
    if not name:
        raise Err("`name` is empty; say whom to greet")
    return {"text": f"Hello, {name}"}


HANDLERS: dict[str, Callable[..., object]] = {"my_plugin_greet": greet}


class Tools(exports.Tools):
    def call(self, tool: str, arguments: str, audience: Audience) -> Reply:
        return Reply(value=json.dumps(HANDLERS[tool](**json.loads(arguments))), view=[])

    def run_job(self, name: str, arguments: str) -> str:
        raise Err(f"there is no job {name}")
