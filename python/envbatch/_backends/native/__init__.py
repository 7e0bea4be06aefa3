"""Envs in C++, on a thread pool."""
