"""Fast physics: from a compiled MuJoCo model to what our own engine takes, and the checks of it."""
