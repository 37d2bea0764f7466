"""The tasks on a table, on the command line."""

from truegain._core.flags import GROUP, JUDGE, METRIC, TARGET, TIMEOUT, CommandLine, Flag

COMMAND_LINE = CommandLine(
    flags=(
        TARGET,
        TIMEOUT,
        Flag("drop", "COL", "Leave this column out. Repeatable.", list[str]),
        METRIC,
        Flag("positive", "LABEL", "Of two classes, the one to look for."),
        Flag("weight", "COL", "How much each row counts, in the fit, the score and the test."),
        Flag("exposure", "COL", "The time or size over which each row's count was taken."),
        GROUP,
        Flag("time", "COL", "Learn from earlier rows, and test on later ones."),
        Flag("gap", "N", "Leave out the last N days, or units of --time, before each test.", float),
        Flag("monotone", "COL:up", "The prediction may only go up, or down, with this column. Repeatable.", list[str]),
        Flag("max_terms", "N", "Only a formula with at most N terms can win.", int),
        Flag("max_size", "N", "Only a formula with at most N numbers, columns and texts can win.", int),
        Flag("min_fidelity", "R2", "Only a formula this true to predict can win.", float),
        Flag("reader", "MODEL", "Quiz this model, at --base-url, on each printed model.", names_model=True),
        JUDGE,
    ),
    when_scoring=lambda options: {"holdout": 0},
    when_trading_off={"front": True},
)
