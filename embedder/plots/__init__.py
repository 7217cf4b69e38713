"""Maps and charts: projections by PCA and t-SNE, Plotly figures, and the browser's map viewer."""
