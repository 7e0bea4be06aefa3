"""Toy text."""
