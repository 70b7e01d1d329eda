"""Large bodies on their way between HTTP and the store, moved without holding up the server.

A `spool.Spool` holds a body's bytes, and `converter.BodyConverter` turns those into a value and back. It works on a
thread where the job can be cut into pieces (`pieces`, `conversions`), and in a worker process where it cannot.
"""
