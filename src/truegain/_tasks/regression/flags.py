"""The regression task on the command line."""

from truegain._core.flags import GROUP, JUDGE, METRIC, TARGET, TIMEOUT, CommandLine, Flag

COMMAND_LINE = CommandLine(
    flags=(
        TARGET,
        TIMEOUT,
        Flag("drop", "COL", "Leave this column out. Repeatable.", list[str]),
        METRIC,
        GROUP,
        Flag("time", "COL", "Learn from earlier rows, and test on later ones."),
        Flag("max_terms", "N", "Only a formula with at most N terms can win.", int),
        Flag("min_fidelity", "R2", "Only a formula this true to predict can win.", float),
        Flag("reader", "MODEL", "Quiz this model, at --base-url, on each printed model.", names_model=True),
        JUDGE,
    ),
    when_scoring=lambda options: {"holdout": 0},
    when_trading_off={"front": True},
)
