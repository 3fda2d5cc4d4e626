"""What the interview verbs in `discovery/interviews.py` are built from, and their pages."""
