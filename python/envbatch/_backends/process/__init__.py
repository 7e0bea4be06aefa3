"""Python envs in worker processes, with their arrays in shared memory."""
