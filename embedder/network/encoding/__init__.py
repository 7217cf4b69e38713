"""A table and its roles in, arrays out. Vocabularies and scales come from training rows."""
