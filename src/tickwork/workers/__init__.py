"""Child processes for work that is too heavy for the server, or that cannot be interrupted.

`children` starts a process that dies with the server. `worker` has one call functions, within limits of time and
memory; `inside` is what that process runs. `pool` shares the workers among workflows.
"""
