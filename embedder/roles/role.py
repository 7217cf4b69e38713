"""What an input column can be used as."""

from typing import Literal

Role = Literal["categorical", "numeric", "date", "ignore"]
