import unittest

from tally import commonest, words_in


class TestTally(unittest.TestCase):
    def test_marks_and_case_are_dropped(self):
        self.assertEqual(words_in("Tea, please! ... TEA?"), ["tea", "please", "tea"])

    def test_the_commonest_come_first_and_ties_by_the_alphabet(self):
        self.assertEqual(commonest(["c", "b", "c", "a"], 2), [("c", 2), ("a", 1)])
