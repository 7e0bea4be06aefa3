"""Envs from shared libraries."""
