"""Vector envs, and the parts of the `VectorEnv` contract that they are built from."""
