//! The engine's settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub step_width: StepWidth,
    /// Disassemble host code in Intel's syntax rather than AT&T's.
    pub intel_syntax: bool,
    /// gdb's `directory`: searched first for source files.
    pub source_directories: Vec<PathBuf>,
    /// gdb's `set substitute-path`: from, to.
    pub source_substitutions: Vec<(PathBuf, PathBuf)>,
    pub debug_files: DebugFiles,
}

/// What moves when a wave is stepped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepWidth {
    /// Only that wave, and its work-group when it waits at a barrier.
    #[default]
    Wave,
    /// Every wave of its GPU.
    Agent,
    /// Every GPU and every host thread.
    Process,
}

/// Where to look for the debug information that a file lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DebugFiles {
    /// gdb's `debug-file-directory`.
    pub directories: Vec<PathBuf>,
    /// Ask the servers in `DEBUGINFOD_URLS`, if that is set.
    pub debuginfod: bool,
}

impl Default for DebugFiles {
    fn default() -> DebugFiles {
        DebugFiles { directories: vec!["/usr/lib/debug".into()], debuginfod: true }
    }
}
