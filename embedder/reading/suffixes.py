"""The former place of `WITH_UNIT`."""

from embedder.reading.values.numbers import WITH_UNIT as WITH_UNIT
