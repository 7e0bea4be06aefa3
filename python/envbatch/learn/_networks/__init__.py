"""What algorithms are built from: encoders, heads, scalers and the optimiser."""

# Pickled agents name these classes by this package.
from envbatch.learn._networks.heads import Critics, DiscreteQ, Distribution, Encoder, Head

__all__ = ["Critics", "DiscreteQ", "Distribution", "Encoder", "Head"]
