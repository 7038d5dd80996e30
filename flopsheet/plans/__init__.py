"""Plans as files, tables and exports."""
