//! gdb's command language, for every front end that has a command line.
//!
//! A command is an entry in one area's table. To add an area, give it a file with an `AREA`, and
//! list that in [`AREAS`]: lookup, completion, `help` and the reference follow from the entries.

mod completion;
mod console;
mod entry;
mod interpreter;
mod layout;
mod selection;
mod startup;
mod support;
mod table;

pub use completion::{Completer, Completions};
pub use console::{Console, UiCommand};
pub use interpreter::{Interpreter, Interrupter, Outcome};
pub use selection::{Selected, Selection};
pub use startup::Startup;

const AREAS: &[entry::Area] = &[layout::AREA, support::AREA];
