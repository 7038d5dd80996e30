"""What a visitor has entered: the sheet, its links, and the examples that fill it."""
