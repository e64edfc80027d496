//! What stands in the way of debugging, and the exact way out.
//!
//! `wavebreak doctor` lists every finding. The engine gives the same ones, a line each, where a user meets them.

mod code;
mod cores;
mod driver;
mod encounter;
mod gpus;
mod library;
mod program;
mod recipe;
mod runtime;
mod system;
mod tracing;

use std::collections::BTreeSet;
use std::path::Path;

use wavebreak_api::{Check, Finding};
use wavebreak_symbols::Module;

use gpus::{Gpu, gpus};
pub use recipe::{Model, RECIPES, Recipe};
pub use runtime::{RUNTIME_FILE, start_runtime};
pub(crate) use tracing::{attach_refusal, launch_refusal};

const INSTALLED_SOFTWARE: [&str; 2] = ["/opt", "/usr"];

/// All that can be told of this machine without starting a process. It loads the debug library and lets it go.
pub fn examine_machine(debug_library: Option<&Path>) -> Vec<Finding> {
    let gpus = gpus();
    let (library, of_gpus) = library::findings(debug_library, &gpus);
    let mut findings = driver::findings(&gpus);
    findings.extend([tracing::container(), tracing::policy(), library]);
    findings.extend(of_gpus);
    findings.extend(cores::findings());
    findings
}

/// Names such as `gfx90a`. Empty if there is no driver, or this user may not use it.
pub fn debuggable_architectures() -> BTreeSet<String> {
    let gpus = gpus();
    let may_use = driver::refusal(&gpus).is_none();
    gpus.into_iter().filter(|gpu| may_use && gpu.has_debug_traps).map(|gpu| gpu.architecture).collect()
}

/// What a program's file tells.
#[derive(Default)]
pub struct Examined {
    pub findings: Vec<Finding>,
    /// It has neither code nor libraries for AMD's GPUs, so what they lack here does not block it.
    pub needs_no_gpu: bool,
    /// Where it has the loader look for libraries, as far as those are safe to load.
    pub library_path: Vec<String>,
}

/// Only reads the file. As with gdb, a bare name is also sought in `PATH`.
pub fn examine_program(path: &Path) -> Examined {
    let path = crate::serve::find_program(path.into());
    match Module::open(&path) {
        Ok(module) => {
            let program = program::Program::new(&module);
            Examined {
                findings: program.findings(),
                needs_no_gpu: !program.uses_amd_gpus(),
                library_path: module
                    .library_path()
                    .iter()
                    .filter_map(|it| installed_directory(it, &path))
                    .collect(),
            }
        }
        Err(error) => {
            let text = format!("{error:#}");
            let finding =
                Check::File.blocker(text.trim_end_matches('.'), "name a linked program for x86-64 Linux");
            Examined { findings: vec![finding], ..Examined::default() }
        }
    }
}

/// A library that came with the program is as little ours to run as the program is.
fn installed_directory(directory: &str, program: &Path) -> Option<String> {
    let directory = Some(Path::new(directory)).filter(|it| it.is_absolute())?.canonicalize().ok()?;
    let is_installed = INSTALLED_SOFTWARE.iter().any(|root| directory.starts_with(root));
    let is_beside_program = directory.starts_with(program.canonicalize().ok()?.parent()?);
    directory.to_str().filter(|_| is_installed && !is_beside_program).map(String::from)
}
