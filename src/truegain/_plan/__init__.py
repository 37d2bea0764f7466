"""From a study file to a checked plan, with its tasks and proposers built."""
