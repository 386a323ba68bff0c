"""Plain result data to HTML, and to text for the terminal."""
