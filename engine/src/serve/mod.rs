//! The answer to each request, one area a file.

mod breakpoints;
mod code;
mod program;
mod source;
mod symbols;
mod tasks;
mod values;
