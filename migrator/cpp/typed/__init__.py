"""The typed views of a parse that rules see."""
