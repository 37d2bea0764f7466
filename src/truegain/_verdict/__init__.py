"""From the holdout's outcomes to a decision, by the version of the rules that the plan names."""
