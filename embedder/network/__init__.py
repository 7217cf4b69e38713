"""Arrays in, weights out. TensorFlow is imported here only, and only in a child process."""
