"""Each class's share of the rows, whatever the row."""

from sklearn.dummy import DummyClassifier

model = DummyClassifier()
