"""A card table described once, and drawn as text or as a picture."""
