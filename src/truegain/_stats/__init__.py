"""The tests behind every verdict. Numbers in, numbers out, and a positive difference is a gain.

SciPy loads its parts on first use and statsmodels is imported late, so importing this is cheap.
"""

from truegain._stats.effect import ALPHA, Effect, holm, untestable, verdict
from truegain._stats.items import bootstrap, discordant, mantel_haenszel, mcnemar, paired, paired_rmse
from truegain._stats.looks import look_level
from truegain._stats.odds import OddsRatio, logistic
from truegain._stats.power import (
    MAX_REPLICATES,
    arms_power,
    detectable_gain,
    items_needed,
    items_power,
    replicates_needed,
    units_for_skew,
    units_needed,
)
from truegain._stats.racing import RACE, survivors
from truegain._stats.replicates import Differences, across_tasks, arms, mean_effect
from truegain._stats.signs import sign_flip, smallest_p
from truegain._stats.swaps import swap_test

__all__ = [
    "ALPHA",
    "MAX_REPLICATES",
    "RACE",
    "Differences",
    "Effect",
    "OddsRatio",
    "across_tasks",
    "arms",
    "arms_power",
    "bootstrap",
    "detectable_gain",
    "discordant",
    "holm",
    "items_needed",
    "items_power",
    "logistic",
    "look_level",
    "mantel_haenszel",
    "mcnemar",
    "mean_effect",
    "paired",
    "paired_rmse",
    "replicates_needed",
    "sign_flip",
    "smallest_p",
    "survivors",
    "swap_test",
    "units_for_skew",
    "units_needed",
    "untestable",
    "verdict",
]
