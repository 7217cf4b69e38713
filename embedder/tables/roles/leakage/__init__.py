"""Tagged columns in; questions about inputs that may be results, and filters to offer, out."""
