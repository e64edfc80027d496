//! Named pipes at which a run waits, before and after its timed part, while the clocks are read.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use nix::sys::stat::Mode;

pub const GATES: [&str; 3] = ["first", "second", "third"];

pub struct Run<T> {
    /// One for each gate that it came to.
    pub readings: Vec<T>,
    pub output: String,
}

impl<T> Run<T> {
    /// Enough of the output to tell what went wrong.
    pub fn ending(&self) -> &str {
        &self.output[self.output.floor_char_boundary(self.output.len().saturating_sub(2000))..]
    }
}

/// Runs `command` in `directory`, and at each gate calls `read` with its pid and the seconds since its start.
pub fn run<T>(
    mut command: Command,
    directory: &Path,
    gates: &[&str],
    read: impl Fn(u32, f64) -> T,
) -> Result<Run<T>> {
    let gates: Vec<PathBuf> = gates.iter().map(|name| directory.join(name)).collect();
    for gate in gates.iter().filter(|gate| !gate.exists()) {
        nix::unistd::mkfifo(gate, Mode::S_IRWXU)?;
    }
    let output = File::create(directory.join("output"))?;
    command.current_dir(directory).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    let start = Instant::now();
    let readings = pass(&gates, command.spawn()?, |pid| read(pid, start.elapsed().as_secs_f64()))?;
    Ok(Run { readings, output: String::from_utf8_lossy(&fs::read(directory.join("output"))?).into_owned() })
}

/// From the first gate to the second is what a gate costs.
pub fn timed([first, second, third]: [f64; 3]) -> f64 {
    (third - second) - (second - first)
}

/// It sleeps until the child comes to each: to poll for that would take a core from it.
fn pass<T>(gates: &[PathBuf], mut child: Child, read: impl Fn(u32) -> T) -> Result<Vec<T>> {
    let (pid, has_ended) = (child.id(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        // The gates that it never came to are opened in its stead.
        let ending = scope.spawn(|| {
            let _ = child.wait();
            has_ended.store(true, Ordering::SeqCst);
            let open = |gate| File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(gate);
            Vec::from_iter(gates.iter().map(open))
        });
        let mut readings = Vec::new();
        for gate in gates {
            let _held = File::options().write(true).open(gate)?;
            let reading = read(pid);
            readings.extend((!has_ended.load(Ordering::SeqCst)).then_some(reading));
        }
        drop(ending.join());
        Ok(readings)
    })
}
