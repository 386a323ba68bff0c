"""The `export` job: a result as a deck or a workbook."""
