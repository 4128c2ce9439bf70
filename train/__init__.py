"""Whatever fits or scores agents."""
