//! What the runtime and a debugger have set up for the waves of one GPU.

use wavebreak_isa::{WATCHPOINTS, Watchpoint};

#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    pub trap_handler: Option<TrapHandler>,
    pub debugged: bool,
    /// New waves get their dispatch and work-group in the trap temporaries.
    pub records_coordinates: bool,
    pub debug: DebugSettings,
}

#[derive(Clone, Copy, Debug)]
pub struct TrapHandler {
    pub code: u64,
    pub data: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DebugSettings {
    pub launch_mode: LaunchMode,
    /// The exceptions that make new waves trap, numbered as in TRAPSTS.
    pub traps: u32,
    pub watchpoints: [Option<Watchpoint>; WATCHPOINTS],
    pub precise_memory: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum LaunchMode {
    #[default]
    Running,
    Halted,
    Stepping,
}
