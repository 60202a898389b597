"""What each torch release offers to stable code, as read from that release's headers."""

from migrator.cpp.surface.table import Parameter, Signature, Surface, offered, tabled_releases

__all__ = ["Parameter", "Signature", "Surface", "offered", "tabled_releases"]
