"""What workers read about a machine, and how they find it."""
