import unittest

from plugin import ParseConfig
from wit_world.imports.config import Define, Value_Off


class Parse(unittest.TestCase):
    def test_a_minus_turns_an_option_off(self) -> None:
        defines = ParseConfig().parse("a.my-plugin", b"-USB\n").defines
        self.assertEqual(defines, [Define("USB", Value_Off())])
