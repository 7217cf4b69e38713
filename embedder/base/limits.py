"""The limits on the size of a table. docs/files.md lists them for users."""

MAX_UPLOAD_BYTES = 1_000 * 2**20
MAX_UNPACKED_BYTES = 2_000 * 2**20
MAX_SHEET_CELLS = 20_000_000
MAX_QUERY_SECONDS = 15 * 60
MAX_COLUMNS = 5_000
MAX_CELL_CHARACTERS = 100_000
MAX_CATEGORIES = 100_000
MAX_CLASSES = 100
MIN_ROWS = 10
# Beyond this a square would overflow a float32's range or a float64's sums.
LARGEST = 1e36
