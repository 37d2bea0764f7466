"""Code that is joined into the shipped candidates of several tasks."""

from pathlib import Path

INDEX = Path(__file__).with_name("index.py")
