"""Read text, tables and workbooks, and write CSV and reports. Files are parsed and never executed."""
