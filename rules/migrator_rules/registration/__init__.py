"""Rules for how ops are registered, called through the dispatcher, and bound to Python."""
