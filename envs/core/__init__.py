"""What every game is built on: the batched engine, views, encodings and the registry."""
