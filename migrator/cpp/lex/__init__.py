"""A C++ lexer that knows brackets and directives, for what libclang's tree cannot place."""
