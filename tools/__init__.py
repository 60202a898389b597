"""Scripts for working on this repository. The wheel does not ship them."""
