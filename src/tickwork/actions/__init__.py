"""The types of action. Each is one `ActionType` record, in the same file as its checks and its behaviour.

To add a type, add a module here with a tuple named `TYPES`. Nothing else needs editing: `check`, the interpreter,
simulation and the reference pages find it through `definition.types.action_types`. `wait.py` is a short example.
"""
