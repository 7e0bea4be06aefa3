"""Runs a policy over a vector env."""
