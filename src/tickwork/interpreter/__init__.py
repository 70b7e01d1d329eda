"""What happens next: whether a trigger fires, and how a run moves on. It does no I/O and reads no clock."""
