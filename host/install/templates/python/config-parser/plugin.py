"""Reads a format in which each line is `+NAME` or `-NAME`."""

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.parse_config import Refusal_Malformed, Refusal_OtherFormat
from wit_world.imports.config import Configuration, Define, Diagnostic, Value_Off, Value_Text


class ParseConfig(exports.ParseConfig):
    def parse(self, file_name: str, content: bytes) -> Configuration:
        if not file_name.endswith(".my-plugin"):
            raise Err(Refusal_OtherFormat())
        defines = []
        for line, written in enumerate(content.decode(errors="replace").splitlines(), 1):
            text = written.strip()
            if text.startswith("+"):
                defines.append(Define(text[1:], Value_Text("1")))
            elif text.startswith("-"):
                defines.append(Define(text[1:], Value_Off()))
            elif text:
                raise Err(Refusal_Malformed(Diagnostic(line, "write +NAME or -NAME")))
        return Configuration(defines, units=[], warnings=[])
