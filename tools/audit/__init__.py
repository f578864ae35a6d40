"""Compares each part of each lit test under the pipeline of its own RUN lines."""
