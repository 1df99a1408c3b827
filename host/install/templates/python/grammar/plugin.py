"""Outlines a language in which each line is `function: callee callee`."""

from wit_world import exports
from wit_world.imports.outlines import Definition, DefinitionKind, Outline, Usage, UsageKind


class ParseSource(exports.ParseSource):
    def parse(self, file_name: str, content: bytes) -> Outline:
        indexes = {"": 0}

        def share(text: str) -> int:
            return indexes.setdefault(text, len(indexes))

        outline = Outline(None, "", [], [], [], [], [], [])
        source = content.decode(errors="replace").replace("\0", " ")
        for line, text in enumerate(source.split("\n"), 1):
            name, colon, callees = text.partition(":")
            if not colon:
                continue
            definition = Definition(
                kind=DefinitionKind.FUNCTION,
                name=share(name.strip()),
                signature=share(text.strip()),
                line=line,
                first_line=line,
                last_line=line,
                is_private=False,
                owner=0,
                within=0,
                value=0,
                comment=0,
                guard=0,
            )
            outline.definitions.append(definition)
            within = len(outline.definitions)
            for callee in callees.split():
                outline.usages.append(Usage(UsageKind.CALL, share(callee), 0, within, line, 0))
        outline.strings = "\0".join(indexes)
        return outline
