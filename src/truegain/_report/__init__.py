def write_report(history, found): pass
