"""The built-in rule pack. The engine imports every module below this package."""
