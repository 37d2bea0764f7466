"""Labelled items, and their split into training, validation and test."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import pandas as pd

from truegain._context import Context
from truegain._errors import BadInput
from truegain._tables import column, read_tables
from truegain._tables.formats import cell_text
from truegain._tasks.frozen_model.item import Item
from truegain._tasks.harness import splitting, v1
from truegain._tasks.harness.options import HarnessOptions
from truegain._text import counted

VALIDATION_SHARE = 0.3  # of what the holdout leaves, where there is no file for it
MOST_VALIDATION_ITEMS = 500
MAX_ITEMS = 1_000_000
NO_HOLDOUT = "There are so few items that none fell into the holdout, so nothing can be confirmed."


@dataclass(frozen=True)
class Splits:
    train: list[Item]
    val: list[Item]
    test: list[Item]
    columns: list[str]  # of the input
    warnings: list[str]


def read_splits(options: HarnessOptions, context: Context) -> Splits:
    table = read_tables(map(context.data, options.data), text=True, rules=context.rules)
    target = column(table, options.target, "target")
    columns = [column(table, name, "input") for name in options.input] or [c for c in table if c != target]
    if target in columns:
        raise BadInput(f"{target!r} is the target, so it cannot also be the input.")
    if not options.input and len(columns) != 1:
        raise BadInput(f"Name the column to ask the model about with --input. The file has: {', '.join(table)}.")
    warnings: list[str] = []
    rules = v1 if context.rules == 1 else splitting

    def read(name: str, paths: Sequence[str]) -> list[Item]:
        own = table if name == "train" else read_tables(map(context.data, paths), text=True, rules=context.rules)
        try:
            slices = {by: _texts(own, by, "--by") for by in context.slices}
            items = list(_items(name, inputs(own, columns), _texts(own, target, "target"), rules.unit_of, slices))
        except BadInput as error:
            raise BadInput(f"{Path(paths[0]).name}: {error}") from None
        if not 0 < len(items) <= MAX_ITEMS:
            raise BadInput(f"{paths[0]} must have from 1 to {MAX_ITEMS:,} items with an input and an answer.")
        if empty := len(own) - len(items):
            warnings.append(f"Left out: {counted(empty, 'item')} of {paths[0]} with no input or answer.")
        return items

    train = read("train", options.data)
    train, test = (train, read("test", [options.test])) if options.test else rules.hold_out(train, options.holdout)
    if options.holdout and not test:
        warnings.append(NO_HOLDOUT)
    wanted = min(VALIDATION_SHARE * len(train), MOST_VALIDATION_ITEMS)
    train, val = (train, read("val", [options.val])) if options.val else rules.carve(train, wanted)
    if not train or not val:
        raise BadInput("Too few items: there must be some to learn from and others to validate on.")
    if (options.train_size or 0) > len(train):
        raise BadInput(
            f"The training size is {options.train_size:,}, and only {len(train):,} items are left to learn from."
        )
    return Splits(train, val, test, columns, [*warnings, *_overlaps(training=train, validation=val, test=test)])


def inputs(table: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    return [
        "\n".join(filter(None, cells))
        for cells in zip(*(_texts(table, name, "input") for name in columns), strict=True)
    ]


def shuffled(items: Sequence[Item], seed: int | str) -> list[Item]:
    return random.Random(seed).sample(items, len(items))


def _texts(table: pd.DataFrame, name: str, role: str) -> list[str]:
    texts = map(cell_text, table[column(table, name, role)])
    return [text.encode(errors="replace").decode().strip() for text in texts]


def _items(
    split: str, texts: list[str], answers: list[str], unit_of: Callable[[str], str], slices: Mapping[str, list[str]]
) -> Iterator[Item]:
    for number, (text, answer) in enumerate(zip(texts, answers, strict=True), 1):
        if text and answer:
            own = tuple((name, values[number - 1]) for name, values in slices.items())
            yield Item(f"{split}-{number}", text, answer, unit_of(text), slices=own)


def _overlaps(**splits: list[Item]) -> Iterator[str]:
    for first, second in combinations(splits, 2):
        units = {item.unit for item in splits[first]}
        if shared := [item for item in splits[second] if item.unit in units]:
            yield (
                f"A leak: {len(shared):,} of the {second} items also stand among the {first} items, "
                f"such as {shared[0].id}. Delete them from one."
            )
