"""Until every import has moved."""

from tickwork.actions import webhook
from tickwork.interpreter import calling
from tickwork.interpreter.behaviour import behaviour_of, compile_ahead

__all__ = ["behaviour_of", "calling", "compile_ahead", "webhook"]
