"""The dashboard's pages, state and widgets. Only this package imports Streamlit."""
