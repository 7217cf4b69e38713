"""The Python interface: `train`, `load` and `Run`."""
