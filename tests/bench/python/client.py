"""A small MCP client over stdio."""

import json
import subprocess
from typing import Any


class Client:
    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        info = {"name": "bench", "version": "1"}
        self.request(
            "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}
        )

    def request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return dict(json.loads(self.process.stdout.readline())["result"])

    def value(self, tool: str, **arguments: object) -> dict[str, Any]:
        """The tool's JSON, or an empty object if it fails."""
        return (
            self.request("tools/call", {"name": tool, "arguments": arguments}).get(
                "structuredContent"
            )
            or {}
        )
