"""The entity-embedding network: how a table is encoded for it, and how it is trained.

The model is in `entity_embeddings.py`. This is the only package that imports TensorFlow, and it
does so only in a child process, which `process.py` starts.
"""
