//! The answer to each request, one area a file.

mod api_calls;
mod attach;
mod breakpoints;
mod code;
mod cores;
mod explanations;
mod grids;
mod members;
mod overview;
mod processes;
mod program;
mod source;
mod symbols;
mod tasks;
mod values;
mod versions;
mod work_items;

pub use program::find_program;
