"""Where the app, its pages and the sample tables are."""

from pathlib import Path

_BUNDLED = Path(__file__).parents[1] / "bundled"
# A wheel carries them inside the package; an editable install finds them in the checkout.
APP_FOLDER = _BUNDLED if (_BUNDLED / "app.py").exists() else Path(__file__).parents[2]
