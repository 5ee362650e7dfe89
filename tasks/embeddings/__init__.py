"""Embeddings, which are learnt from a teacher."""
