"""One reader for each format that a table comes in. Each gives `grids.Sheet`s of text."""
