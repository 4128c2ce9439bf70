"""Agents for Big2."""
