"""What every app's REST routes are built from."""
