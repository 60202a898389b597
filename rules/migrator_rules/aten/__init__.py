"""Rules for ATen ops, operators, indexing, options and factories."""
