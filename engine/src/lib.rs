//! The synchronous debugging engine, on ptrace and AMD's debug library.
