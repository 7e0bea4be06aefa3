"""Pools on Ray's actors, joined into one vector env."""
