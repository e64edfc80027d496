//! What happens before the first prompt.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Startup {
    pub banner: bool,
    pub read_init_files: bool,
    /// Run before the program is loaded.
    pub early_commands: Vec<String>,
    pub program: Option<PathBuf>,
    pub arguments: Vec<String>,
    /// Run once it is loaded. One that fails does not stop the rest.
    pub commands: Vec<String>,
}
