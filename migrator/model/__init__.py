"""What the tool knows of the program: its files, symbols and ops."""
