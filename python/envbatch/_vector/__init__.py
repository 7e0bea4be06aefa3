"""The contract of a vector env, which every backend and wrapper shares."""
