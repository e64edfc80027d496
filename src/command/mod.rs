//! gdb's command language, for every front end that has a command line.
//!
//! A command is an entry in one area's table. To add an area, give it a file with an `AREA`, and
//! list that in [`AREAS`]: lookup, completion, `help` and the reference follow from the entries.

mod api_calls;
mod apply;
mod arguments;
mod attach;
mod breakpoint_list;
mod breakpoints;
mod command_file;
mod completion;
mod console;
mod data;
mod definitions;
mod describe;
mod disassembly;
mod display;
mod embedding;
mod entry;
pub mod explain;
pub mod explorer;
mod formatting;
mod fortran;
mod gdb_only;
mod gpu;
mod grids;
mod help;
mod interpreter;
pub mod job;
mod layout;
mod memory;
mod output;
mod place;
mod processes;
mod program;
mod running;
mod script;
mod search;
mod selection;
mod settings;
mod signals;
mod skip;
mod source;
mod stack;
mod startup;
mod stops;
mod support;
mod symbols;
mod table;
mod text_views;
mod thread_ids;
mod threads;
pub mod watchpoints;
mod work_items;

pub use breakpoints::lines_of;
pub use completion::{Completer, Completions};
pub use console::Console;
pub use describe::frame as describe_frame;
pub use interpreter::{Interpreter, Interrupter, Outcome};
pub use layout::UiCommand;
pub use place::{parse as parse_place, quoted as quoted_name, typed as typed_place};
pub use running::step_width_name;
pub use selection::{Selected, Selection};
pub use source::main_request;
pub use stack::frame_by;
pub use startup::Startup;

const AREAS: &[entry::Area] = &[
    program::AREA,
    running::AREA,
    breakpoints::AREA,
    watchpoints::AREA,
    signals::AREA,
    skip::AREA,
    processes::AREA,
    job::AREA,
    attach::AREA,
    stack::AREA,
    data::AREA,
    formatting::AREA,
    fortran::AREA,
    source::AREA,
    symbols::AREA,
    threads::AREA,
    work_items::AREA,
    grids::AREA,
    gpu::AREA,
    explorer::AREA,
    explain::AREA,
    api_calls::AREA,
    layout::AREA,
    script::AREA,
    output::AREA,
    support::AREA,
];
