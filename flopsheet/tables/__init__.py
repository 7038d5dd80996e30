"""Other tools' files in, validated inputs out. Files are parsed and never executed."""
