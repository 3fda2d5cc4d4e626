"""Finding the procedures, facts and past cases that bear on a task."""
