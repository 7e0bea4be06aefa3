"""The installed MuJoCo."""
