"""Finding know-how: patterns in logs, questions to the crew, and the verbs of interviews."""
