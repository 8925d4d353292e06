"""Optimisers compared over repeated runs."""
