//! Stacks, variables and expressions of a stopped thread or wave.
