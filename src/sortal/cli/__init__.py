"""Arguments in, summary and progress out."""
