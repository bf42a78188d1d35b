import unittest

from primes import primes_below


class PrimesBelow(unittest.TestCase):
    def test_twenty(self) -> None:
        self.assertEqual(primes_below(20), [2, 3, 5, 7, 11, 13, 17, 19])

    def test_none_below_two(self) -> None:
        self.assertEqual(primes_below(2), [])
