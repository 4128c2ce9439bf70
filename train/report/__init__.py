"""Results for people: plots, Markdown and CSV."""
