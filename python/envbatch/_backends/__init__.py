"""Where envs run: on the thread pool, in worker processes or on Ray's actors."""
