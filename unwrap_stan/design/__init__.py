"""The table as numbers: checked columns, coded matrices and cells."""
