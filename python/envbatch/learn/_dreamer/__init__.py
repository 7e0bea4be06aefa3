"""DreamerV3. `agent.py` has the agent and how it learns to act, and `world.py` its model."""
