"""The Plotly figures, which the pages and the report share."""
