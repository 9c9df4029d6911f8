"""State, caching and shared widgets of the dashboard. Only this package imports Streamlit."""
