"""The baseline: the least that a Streamlit page with a slider can be."""

import streamlit as st

st.metric("Double", 2 * st.slider("Value", 0, 100, 50))
