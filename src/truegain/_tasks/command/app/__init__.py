"""The app mode: the user's program gives answers, and truegain keeps the truths and marks them."""
