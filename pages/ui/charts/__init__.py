"""Results in, Plotly figures out. No Streamlit."""
