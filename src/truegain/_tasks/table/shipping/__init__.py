"""A finished search's winner, put to work: predictions, intervals, an estimator, and code in other languages."""
