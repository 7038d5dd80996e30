"""Text, dates, numbers and workbooks in; CSV and reports out. Files are parsed and never executed."""
