"""What all viewers share: the queue, processes, caches and policy. No Streamlit."""
