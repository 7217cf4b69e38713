"""Statistical methods on plain arrays. Nothing here knows of tables or runs."""
