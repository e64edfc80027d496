//! The engine's settings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Signal;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub step_width: StepWidth,
    pub precision: Precision,
    /// Stop whenever a library or a code object is loaded or unloaded.
    pub stop_at_module_changes: bool,
    /// Disassemble host code in Intel's syntax rather than AT&T's.
    pub intel_syntax: bool,
    /// `set print address off`, for frames and their arguments.
    pub hide_addresses: bool,
    /// gdb's `directory`: searched first for source files.
    pub source_directories: Vec<PathBuf>,
    /// gdb's `set substitute-path`: from, to.
    pub source_substitutions: Vec<(PathBuf, PathBuf)>,
    pub debug_files: DebugFiles,
    /// Where it differs from gdb's defaults; see [`Settings::handling`].
    pub signals: BTreeMap<Signal, Handling>,
    pub skips: Vec<Skip>,
    /// Keep the host stack of each launch,
    pub record_launches: bool,
    /// or only of this kernel's.
    pub recorded_kernel: Option<String>,
    /// `set follow-fork-mode child`.
    pub follow_fork_child: bool,
    /// `set detach-on-fork off`: the process that is not followed stays stopped.
    pub hold_forks: bool,
    /// Below it are the files of the machine that a core file is from.
    #[serde(default)]
    pub sysroot: Option<PathBuf>,
    /// gdb's `solib-search-path`: more places for the libraries of a core file.
    #[serde(default)]
    pub library_directories: Vec<PathBuf>,
    /// `set follow-exec-mode new`.
    pub new_inferior_on_exec: bool,
    /// Count the calls of OpenCL, OpenGL and HIP.
    pub api_statistics: bool,
    pub frame_terminators: crate::FrameTerminators,
    /// Debug every process that the program starts, all at once.
    #[serde(default)]
    pub follow_children: bool,
    /// See [`Settings::gather_time`].
    #[serde(default)]
    pub gather_seconds: Option<u32>,
    #[serde(default)]
    pub kernel_builds: KernelBuilds,
    /// `set displaced-stepping off`.
    #[serde(default)]
    pub step_in_place: bool,
    /// Someone is at the keyboard, so advice may come unasked.
    #[serde(default)]
    pub is_attended: bool,
    #[serde(default)]
    pub object_tracking: crate::ObjectTracking,
    /// `set language`. With none, each frame has its own.
    #[serde(default)]
    pub language: Option<Language>,
}

/// What expressions and values are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    C,
    Cpp,
    Hip,
    Fortran,
}

impl Language {
    pub const ALL: [Language; 4] = [Language::C, Language::Cpp, Language::Hip, Language::Fortran];

    /// As gdb calls it.
    pub fn name(self) -> &'static str {
        match self {
            Language::C => "c",
            Language::Cpp => "c++",
            Language::Hip => "hip",
            Language::Fortran => "fortran",
        }
    }
}

/// Which of a wave's exceptions stop it at once. The others stop it some instructions later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Precision {
    pub memory: bool,
    pub arithmetic: bool,
}

/// What is added to the options of the kernels that a launched program builds with OpenCL or hiprtc.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KernelBuilds {
    /// `Unoptimized` for a run that begins with a breakpoint or a stop, and else `Optimized`.
    #[default]
    Auto,
    /// Debug information, and no optimisation.
    Unoptimized,
    /// Debug information alone.
    Optimized,
    Untouched,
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
    /// The same, in every rank of the set.
    Group,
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

/// Part of a program's ordinary work. The last two are the C library's own.
const QUIET_SIGNALS: [&str; 9] =
    ["SIGALRM", "SIGURG", "SIGIO", "SIGVTALRM", "SIGPROF", "SIGCHLD", "SIGWINCH", "SIG32", "SIG33"];

/// A launcher steers its workers with signals, so only these stop a family of processes.
const FAULT_SIGNALS: [&str; 7] = ["SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGSYS", "SIGTRAP"];

/// What happens when a host thread gets a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handling {
    pub stop: bool,
    pub print: bool,
    /// The program gets it.
    pub pass: bool,
}

impl Settings {
    /// How long the stop of an MPI job waits for the next rank to come to one.
    pub fn gather_time(&self) -> Duration {
        Duration::from_secs(self.gather_seconds.unwrap_or(2).into())
    }

    pub fn handling(&self, signal: Signal) -> Handling {
        self.signals.get(&signal).copied().unwrap_or_else(|| {
            let name = signal.name();
            let is_loud = match self.follow_children {
                true => FAULT_SIGNALS.contains(&name.as_str()),
                false => !QUIET_SIGNALS.contains(&name.as_str()),
            };
            Handling { stop: is_loud, print: is_loud, pass: !(is_loud && signal.is_for_debugger()) }
        })
    }
}

/// Functions that `step` does not enter: those that match each pattern which is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skip {
    pub number: u32,
    pub enabled: bool,
    pub function: Option<SkipPattern>,
    pub file: Option<SkipPattern>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipPattern {
    Exact(String),
    /// A regular expression for a function; for a file, a pattern with `*` and `?`.
    Matching(String),
}
