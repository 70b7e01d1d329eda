"""InvokeFunction: calling the Python functions that the settings name, in processes of their own.

`pool` keeps the processes of one file, `process` talks to one of them, and `workers/python_step.py` is what runs
inside. `output` collects what a call prints. `finding` checks at deploy that a function exists.
"""
