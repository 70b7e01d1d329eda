"""Converting the JSON of format 0001 to the typed records of format 0002."""
