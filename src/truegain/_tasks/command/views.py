"""What a command's run shows besides the usual."""

from truegain._core.task import Views


class CommandViews(Views):
    shown = ("feedback.txt",)


VIEWS = CommandViews()
