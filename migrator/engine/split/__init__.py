"""`--split`: moves blocked ops into a legacy library, so that the rest can be ported."""
