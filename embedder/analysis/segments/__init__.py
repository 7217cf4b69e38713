"""From a map to a decision: a column cut into named segments, and controls for test categories."""
