"""The shipped tasks, named as a user's own would be, so that each is imported only when it is used."""

TASKS = {
    "regression": "truegain._tasks.regression.task:RegressionTask",
    "harness": "truegain._tasks.harness.task:HarnessTask",
    "analyst": "truegain._tasks.analyst.task:AnalystTask",
    "command": "truegain._tasks.command.task:CommandTask",
}
