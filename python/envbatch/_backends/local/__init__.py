"""Single envs in this process: the lifted ones on threads, and the others one after another."""
