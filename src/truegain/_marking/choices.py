"""Which option of a multiple choice an answer picks, by its letter or by its text."""

import re

from truegain._marking.replies import claimed, loose

_OPTION = re.compile(r"^ *(?:(?i:option|choice|answer)[ _]?)?\(?([A-Za-z])[.:)] +(.+)", re.MULTILINE)
_PICKED = re.compile(
    r"[*\"'$ ]*(?i:option |choice )?[(\[*]*([A-Za-z])"
    r"(?:[*\"'$]*(?:\Z|[.:,)\]\n]| [-–—(]| because\b| is correct\b))(.*)",
    re.DOTALL,
)
# "A" that opens a sentence and "I" are words, unless what follows speaks of an option.
_WORD = re.compile(
    r"(?:(?:\A|[.!?\n])\W*A|\bI) (?!(?:is|was|and|or|also|too|as|seems|looks|fits|works|could|would|might|may)\b)[a-z]"
)
_USUAL_LETTERS = "ABCDEFGH"


def letter_of(answer: str, question: str) -> str | None:
    """None if it picks no option, or more than one."""
    options = {letter.upper(): loose(text) for letter, text in _OPTION.findall(question)}
    return _picked(answer, options) or _picked(claimed(answer), options)


def _picked(answer: str, options: dict[str, str]) -> str | None:
    found = _PICKED.match(answer)
    if found and not loose(found[2]) and (found[1].upper() in options or not options):
        return found[1].upper()
    if named := [letter for letter, text in options.items() if text and text == loose(answer)]:
        return named[0] if len(named) == 1 else None
    if not found:
        return None
    letter, rest = found[1].upper(), found[2]
    if loose(rest) == options.get(letter):
        return letter
    others = set(options or _USUAL_LETTERS) - {letter}
    mentioned = {*re.findall(r"\b[A-Z]\b", _WORD.sub(" ", rest)), loose(rest).removeprefix("or ").upper()}
    if others & mentioned:
        return None
    unexplained = f" {loose(rest)} ".replace(f" {options.get(letter, '')} ", " ", 1)
    return None if any(f" {options[other]} " in unexplained for other in others & set(options)) else letter
