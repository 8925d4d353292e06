"""Transformers whose outputs feed an SVM, and the search for their settings."""
