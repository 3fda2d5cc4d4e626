"""Finding know-how: patterns in logs, questions to the crew, and interviews."""
