// Marks an exception that was a c10::Error in ATen, whatever its type is now.
struct RaisedByTorch {};
