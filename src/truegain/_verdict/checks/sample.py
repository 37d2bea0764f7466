"""Checks that the holdout is a fair sample: unseen, whole, large enough, and not looked at too often."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import scipy

from truegain._core.items import Items, are_row_numbers
from truegain._metrics import Mean
from truegain._stats import ALPHA, discordant, units_for_skew
from truegain._text import counted, number
from truegain._verdict.checks.matchup import NO_ITEMS, Finding, Matchup, check, paired_tables

CHANCE = 1e-4  # that two honest sets of items would agree so well
TALLY_CHANCE = 0.01  # that they would have as many items with each pair of scores
FEW_SHARED, MANY_SHARED = 0.02, 0.2  # shares of the holdout
SIZE_SLACK = 0.05
SCORE_SLACK = 1e-3  # a task may have rounded its score
FEW_UNITS = 8  # the fewest on which the test's error rate was measured
MANY_RIVALS = 4  # with the fifth candidate, the chance of a false gain among them passes one in ten
APART = "Give the search and the holdout different items, under different ids, and search again in a new folder."


@check
def unseen_items(matchup: Matchup) -> Finding:
    if not matchup.pairs or matchup.other.search.info.repeats:
        return NO_ITEMS
    held, searched = matchup.pairs[0], matchup.reference.search_items
    if "seen" in held and held["seen"].dtype == bool:
        return _by_shared(matchup, held["seen"])
    if searched is None:
        return Finding("not run", "The search's outcomes name no items.")
    if not (are_row_numbers(held.index) and are_row_numbers(searched.index)):
        in_unit = held["unit"].isin(searched["unit"]) & (not are_row_numbers(held["unit"]))
        return _by_shared(matchup, in_unit | held.index.isin(searched.index))
    return _by_scores(matchup)


@check
def holdout_size(matchup: Matchup) -> Finding:
    info = matchup.other.search.info
    if not matchup.pairs or info.repeats:
        return NO_ITEMS
    found = len(matchup.pairs[0])
    if not info.holdout_is_counted:
        return Finding("not run", f"The holdout has {counted(found, 'item')}, and the plan names no number.")
    # Another replicate holds out other rows, and the plan counted only the first's.
    is_planned = info.replicates == "same" or matchup.other.search.replicate == 0
    is_whole = matchup.other.held_out[0].split.share == 1  # and not cut short by an early answer
    if is_planned and is_whole and found < (1 - SIZE_SLACK) * info.holdout_items:
        seen = f"The plan has {info.holdout_items:,} held-out items, and {found:,} were scored."
        return Finding("doubt", f"{seen} If the hard ones were lost, the gain is off. Find the rest, or mend the plan.")
    return Finding("passed", f"The holdout has {counted(found, 'item')}, as planned.")


@check
def items_make_score(matchup: Matchup) -> Finding:
    if not matchup.pairs or matchup.other.search.info.repeats:
        return NO_ITEMS
    for side in matchup.sides:
        assert side.items is not None
        reported, made = side.held_out[0].score or 0.0, side.search.metric.score(side.items)
        if not math.isclose(reported, made, rel_tol=SCORE_SLACK, abs_tol=1e-12):
            seen = f"For {side.name} the task reports {number(reported)}, and its items make {number(made)}."
            cure = "The test is of the items. For a score that is no mean, give your Metric a `score` of its own."
            return Finding("doubt", f"{seen} The two disagree. {cure}")
    return Finding("passed", "The items make the reported score.")


@check
def enough_units(matchup: Matchup) -> Finding:
    if not matchup.pairs or not matchup.by_items:
        return Finding("not run", "The test is not on held-out items.")
    info, units = matchup.other.search.info, matchup.pairs[0]["unit"].nunique()
    if units < FEW_UNITS and not info.repeats:
        noun = "unit" if info.unit == "item" else info.unit
        seen = f"The holdout has only {counted(units, noun)}, and each is one observation."
        return Finding(
            "doubt", f"{seen} Below {FEW_UNITS} the test is fragile. It needs more {noun}s, not larger ones."
        )
    needed = _needed_for_skew(matchup)
    if units < needed:
        seen = f"In the search, {matchup.other.name} gained a little on most items and lost much on a few."
        cure = (
            f"{units:,} held-out units can miss such losses. About {needed:,} are needed: add data, or hold out more."
        )
        return Finding("doubt", f"{seen} {cure}")
    return Finding("passed", f"The test rests on {counted(units, 'unit')}, and nothing suggests that it needs more.")


@check
def independent_units(matchup: Matchup) -> Finding:
    """Ids such as doc3/q7 or q12#2 have a stem. Stems that the search had too are categories, and need no test."""
    searched = matchup.reference.search_items
    if not matchup.pairs or not matchup.by_items or searched is None:
        return Finding("not run", "The test is not on held-out items.")
    (reference, other), metric = matchup.pairs, matchup.other.search.metric
    stems = _stems(reference)
    are_new = stems.isin(_stems(searched)).mean() < 0.5
    if not (are_new and FEW_UNITS <= stems.nunique() <= len(stems) / 2 and reference["unit"].is_unique):
        return Finding("not run", "The ids do not suggest other units.")
    by_item = metric.test(reference, other, matchup.level)
    by_stem = metric.test(reference.assign(unit=stems), other.assign(unit=stems), matchup.level)
    if by_item.p < matchup.level <= by_stem.p and _move_together(other["score"] - reference["score"], stems):
        seen = (
            f"Items whose ids begin alike, as with {stems.mode()[0]!r}, gain and lose together. "
            f"Counted as {stems.nunique():,} units, the {len(stems):,} items show no difference."
        )
        return Finding("doubt", f"{seen} If they belong together, give them one `unit`.")
    return Finding("passed", "The result does not rest on counting items with like ids apart.")


@check
def look(matchup: Matchup) -> Finding:
    looked = matchup.history.look
    if looked is None:
        return Finding("not run", "No holdout was opened.")
    if looked.trouble:
        seen = f"The record of looks {looked.trouble}, so earlier or later looks at this holdout may go uncounted."
        return Finding("doubt", f"{seen} Name a file that can be used with --looks.")
    if looked.was_fitted:
        seen = "The new side is the winner of a search that held out only some of these items. The rest may flatter it."
        return Finding("doubt", f"{seen} Go by that search's verdict, or mark new items with --test.")
    if looked.rivals >= MANY_RIVALS:
        chance = 1 - (1 - ALPHA / 2) ** (looked.rivals + 1)
        seen = f"{looked.rivals} other candidates were set against this baseline on these items."
        return Finding(
            "doubt",
            f"{seen} The chance that one of so many looks better by luck is up to {chance:.0%}. "
            "If you kept the best of them, confirm it on new items.",
        )
    said = f"This is look {looked.number} at this holdout, tested at {matchup.level:.2g}."
    if looked.items_were_shown:
        seen = "An earlier report showed its items, and no level allows for edits that were made to suit them."
        return Finding("doubt", f"{said} {seen} If anyone read them, confirm on new items.")
    return Finding("passed", said)


def _by_shared(matchup: Matchup, shared: pd.Series) -> Finding:
    if not shared.any():
        return Finding("passed", "The search and the holdout share no items.")
    seen = f"{shared.sum():,} of the {len(shared):,} held-out items, such as {shared.idxmax()!r}, were searched on."
    if shared.mean() > MANY_SHARED or matchup.rests_on(shared):
        return Finding("failed", f"{seen} {APART}")
    if shared.mean() > FEW_SHARED:
        return Finding("doubt", f"{seen} They flatter the gain. Delete them from one side.")
    return Finding("passed", f"{seen} The result is the same without them.")


def _by_scores(matchup: Matchup) -> Finding:
    """Row numbers prove nothing. The same score under each number does, unless the scores hardly vary."""
    log_chance, copies, agrees = 0.0, True, False
    for side in matchup.sides[: 1 if matchup.other.trial is matchup.reference.trial else 2]:
        both = _common_scores(side.search_items, side.items)
        copies &= bool(len(both)) and bool(np.allclose(both["search"], both["holdout"]))
        if both.nunique().min() > 1:
            log_chance += len(both) * math.log((both["holdout"].value_counts(normalize=True) ** 2).sum())
            together = scipy.stats.spearmanr(both["search"], both["holdout"])
            agrees |= bool(together.statistic > 0.5 and together.pvalue < CHANCE)
    if copies and log_chance < math.log(CHANCE):
        seen = "The search and the holdout gave the same ids the same scores, so they are the same items."
        return Finding("failed", f"{seen} Does the evaluator heed the split? {APART}")
    if agrees:
        seen = "Items with the same number score alike in the search and the holdout, as the same items would."
        return Finding("doubt", f"{seen} If the evaluator does heed the split, give each item an id of its own.")
    if _have_one_tally(matchup):
        seen = "The search and the holdout have just the same scores in another order, as shuffled items would."
        return Finding("doubt", f"{seen} If the evaluator does heed the split, give each item an id of its own.")
    return Finding("passed", "The ids are row numbers, and the scores under them differ between search and holdout.")


def _have_one_tally(matchup: Matchup) -> bool:
    """Whether each pair of the two sides' scores is as common in the search as on the holdout, beyond chance."""
    searched = paired_tables(matchup.reference.search_items, matchup.other.search_items)
    if not searched or not matchup.pairs:
        return False
    before, held = (Counter(zip(old["score"], new["score"], strict=True)) for old, new in (searched, matchup.pairs))
    counts = np.array(list(held.values()))
    return before == held and scipy.stats.multinomial.pmf(counts, counts.sum(), counts / counts.sum()) < TALLY_CHANCE


def _stems(items: Items) -> pd.Series:
    """Each id without its last part."""
    return items.index.to_series().astype(str).str.replace(r"[\W_]+[^\W_]+$", "", regex=True)


def _move_together(gains: pd.Series, stems: pd.Series) -> bool:
    """A one-way analysis of variance. Gains that never differ within a stem need none."""
    by_stem = gains.groupby(stems)
    if by_stem.nunique().max() == 1:
        return True
    return bool(scipy.stats.f_oneway(*(own for _, own in by_stem)).pvalue < ALPHA)


def _common_scores(searched: Items | None, held: Items | None) -> pd.DataFrame:
    if searched is None or held is None:
        return pd.DataFrame(columns=["search", "holdout"])
    return pd.DataFrame({"search": searched["score"], "holdout": held["score"]}).dropna()


def _needed_for_skew(matchup: Matchup) -> int:
    """From the search, which has more items than the holdout, and so may show the losses that it misses."""
    metric = matchup.other.search.metric
    searched = paired_tables(matchup.reference.search_items, matchup.other.search_items)
    if not searched or not isinstance(metric, Mean):
        return 0
    before, after = (items["score"] for items in searched)
    if discordant(before, after):  # no loss is large, and the test is exact
        return 0
    gains = pd.Series(metric.gain(before, after))
    return units_for_skew(gains.groupby(searched[0]["unit"]).sum())
