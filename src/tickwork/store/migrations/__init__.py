"""The steps from each stored format to the next. `schema.upgrade` runs them in one transaction, with the key.

A released migration never changes, and must go on writing the format of its own day. So it names tables, columns
and JSON keys literally, and uses none of the store's queries or record classes.
"""
