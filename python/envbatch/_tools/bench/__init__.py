"""The benchmark harness behind `envbatch bench`."""
