"""What follows a held slider on each page, as a function of the sheet alone: no Streamlit, and no ledger."""
