//! Counts what debuggers ask of the driver. Unlike times, these counts are the same on hardware.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

/// Names a file that is kept up to date with the counts.
const FILE_VARIABLE: &str = "WAVEBREAK_SIMULATOR_COUNTS";

#[derive(Default)]
pub struct Tally {
    file: Option<File>,
    calls: u64,
    suspensions: u64,
}

impl Tally {
    pub fn from_environment() -> Result<Tally> {
        let file = std::env::var_os(FILE_VARIABLE).map(File::create).transpose();
        let file = file.with_context(|| format!("cannot create the file that {FILE_VARIABLE} names"))?;
        let tally = Tally { file, ..Tally::default() };
        tally.publish();
        Ok(tally)
    }

    /// A call of the debug interface has been answered, and has suspended this many queues.
    pub fn count_call(&mut self, suspended: u32) {
        self.calls += 1;
        self.suspensions += u64::from(suspended);
        self.publish();
    }

    fn publish(&self) {
        let Some(file) = &self.file else { return };
        let text = format!("calls {}\nsuspensions {}\n", self.calls, self.suspensions);
        // A full disk is no reason to end the program.
        let _ = file.write_all_at(text.as_bytes(), 0);
    }
}
