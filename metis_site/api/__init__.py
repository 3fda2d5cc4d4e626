"""The REST API: one view for every app's routes, and the schemas that describe them."""
