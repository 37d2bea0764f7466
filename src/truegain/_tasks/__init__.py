"""The shipped tasks, named as a user's own would be, so that each is imported only when it is used."""

TASKS = {
    "regression": "truegain._tasks.regression:RegressionTask",
    "harness": "truegain._tasks.harness:HarnessTask",
    "analyst": "truegain._tasks.analyst:AnalystTask",
    "command": "truegain._tasks.command:CommandTask",
}
