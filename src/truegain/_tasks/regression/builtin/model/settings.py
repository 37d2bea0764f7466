"""A regressor whose printed formula is the whole model.

`fit` chooses the terms from the rows that it is given, so a cross-validated score stays honest.
"""

SHAPES = ("hinge", "step", "curve", "wave")  # what a number may enter as, besides a straight line
MAX_FACTORS = 3  # columns in one term: 1 allows no interactions
MAX_TERMS = None  # None: 40, or on a wide table one for each column and common category, up to 100
PENALTY = 1.0  # scales what a term must explain to be kept
SHRINKAGE = 1.0  # scales how far weak and overlapping terms are pulled towards zero
LOG_TARGET = False  # whether the terms multiply instead of adding up
LOSS = "squared"  # or "absolute", or "huber", which gives outliers less weight
SEED = 0  # draws the rows that choose the terms of a long table
