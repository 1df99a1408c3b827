import unittest

from plugin import ParseSource


class Parse(unittest.TestCase):
    def test_a_line_defines_a_function_and_its_calls(self) -> None:
        outline = ParseSource().parse("", b"bake: mix\n")
        texts = outline.strings.split("\0")
        names = [texts[outline.definitions[0].name], texts[outline.usages[0].name]]
        self.assertEqual(names, ["bake", "mix"])
