"""The `envbatch` command."""
