"""Boxes, frames, the tracker contract and the registry."""
