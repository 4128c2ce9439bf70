"""Agents for Big Small."""
