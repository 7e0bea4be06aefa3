"""The loop around every algorithm, and the run that it keeps in a folder."""
