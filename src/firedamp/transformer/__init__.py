"""The outburst paper's Transformer: a Flax module, trained with Optax.

JAX and Flax are imported only when a network is trained or asked, so that a model without one loads quickly.
"""

from firedamp.transformer.estimator import TransformerFeatures

__all__ = ["TransformerFeatures"]
