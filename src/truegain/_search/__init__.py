"""Carrying out a plan: registering it, the loop of each search, and the evaluations that follow."""
