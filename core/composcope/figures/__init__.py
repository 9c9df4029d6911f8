"""The building blocks of the Plotly charts that pages and reports share."""
