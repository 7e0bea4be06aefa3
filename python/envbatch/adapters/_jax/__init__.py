"""`to_jax`: envs.py is what users hold, and its compiled calls reach server.py through port.py."""
