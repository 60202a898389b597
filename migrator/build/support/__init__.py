"""The text of the generated support headers: their format, their order, and their ROCm lines."""
