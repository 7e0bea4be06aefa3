"""What the backends whose envs are in other processes share: workers, and Ray's actors."""
