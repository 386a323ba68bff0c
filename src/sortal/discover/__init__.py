"""Choose the columns, the method and k; judge whether the groups are real."""
