import unittest

from plugin import greet


class Greet(unittest.TestCase):
    def test_it_greets_by_name(self) -> None:
        self.assertEqual(greet("Ada"), {"text": "Hello, Ada"})
