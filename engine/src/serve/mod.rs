//! The answer to each request, one area a file.

mod breakpoints;
mod code;
mod overview;
mod program;
mod source;
mod symbols;
mod tasks;
mod values;
