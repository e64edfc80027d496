//! Decodes and executes AMD GPU instructions, a whole wave at a time.
