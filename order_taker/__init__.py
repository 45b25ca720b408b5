"""order_taker is a command-line program. Its modules are private; only `__version__` is offered."""

__version__ = "1.0.0"
__all__ = ["__version__"]
