"""What the tasks on a table share, which is all but the kind of their target."""
