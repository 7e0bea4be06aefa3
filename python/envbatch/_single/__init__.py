"""Single envs and their wrappers on native code: docs/architecture.md, "Lifting", explains how."""
