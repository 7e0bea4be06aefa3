"""Plays envs beside their references."""
