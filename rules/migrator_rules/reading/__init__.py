"""Code that would be read in another way once the code around it is ported."""
