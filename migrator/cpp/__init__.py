"""Reading C++: tokens, libclang, the typed tree, and what each torch release offers."""
