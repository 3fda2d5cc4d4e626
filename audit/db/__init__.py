"""What Metis needs of the database beyond the ORM: locks, prepared queries and upkeep."""
