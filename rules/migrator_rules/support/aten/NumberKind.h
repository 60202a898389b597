// The categories of type promotion, lowest first.
enum class NumberKind { Bool, Integer, Floating, Complex };
