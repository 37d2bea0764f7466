"""The names of what a table's outcomes hold."""

MODEL = "model.txt"  # as it prints itself
FOLD_MODELS = "fold-models.json"
PREDICTIONS = "predictions.csv"  # for each held-out row
SAVED = "model.pickle"  # the final fit
CARD, TABLES, CURVES = "card.md", "tables.json", "curves.json"
