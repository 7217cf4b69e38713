"""The former place of `readable_share`."""

from embedder.reading.values.forms import readable_share as readable_share
