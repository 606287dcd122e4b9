"""The figures in the docs: `measure` stores them in docs/results.json, and `write` puts them on the pages."""
