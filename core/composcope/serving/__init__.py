"""The server's state, without Streamlit: jobs, analyses, autosave, users' studies and the policy for visitors."""
