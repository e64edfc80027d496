//! Our counts beside those of apitrace and ltrace, on programs that we did not write.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{SIGTERM, kill};
use nix::unistd::Pid;

use super::counts_in;
use crate::support::debugger::{Debugger, WAVEBREAK};
use crate::support::gpu::Gpu;
use crate::support::process::run;

const FRAMES: usize = 10;

/// An X server without a screen.
struct Display {
    server: Child,
    name: String,
}

impl Display {
    fn start() -> Display {
        // Without -noreset it would refuse a client that follows another too closely.
        let options = ["-displayfd", "1", "-nolisten", "tcp", "-noreset"];
        let mut server = Command::new("Xvfb")
            .args(options)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("Xvfb starts");
        let number = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().expect("Xvfb is ready");
        Display { server, name: format!(":{}", number.unwrap()) }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        kill(Pid::from_raw(self.server.id() as i32), SIGTERM).unwrap();
        self.server.wait().unwrap();
    }
}

fn tally<'a>(names: impl IntoIterator<Item = &'a str>) -> BTreeMap<String, u64> {
    let mut counts = BTreeMap::new();
    names.into_iter().for_each(|name| *counts.entry(name.into()).or_default() += 1);
    counts
}

/// The calls up to the end of the last frame. gdb only ends the program, with a signal that has the trace written.
fn by_apitrace(display: &Display, program: &str, api: &str, swap: &str) -> BTreeMap<String, u64> {
    let directory = tempfile::tempdir().unwrap();
    let trace = directory.path().join("trace");
    let (stop, wait) = (format!("break {swap}"), format!("ignore 1 {}", 4 * FRAMES));
    let mut tracing = Command::new("apitrace");
    tracing.env("DISPLAY", &display.name).args(["trace", "--api", api, "-o"]).arg(&trace);
    tracing.args(["gdb", "-nx", "-batch", "--readnever", program]);
    for command in ["set breakpoint pending on", &stop, &wait, "run", "delete", "signal SIGTERM"] {
        tracing.args(["-ex", command]);
    }
    run(&mut tracing).success();

    let dump =
        run(Command::new("apitrace").args(["dump", "--verbose", "--multiline=false"]).arg(&trace)).success();
    let own = dump
        .lines()
        .filter(|line| line.starts_with(|first: char| first.is_ascii_digit()) && !line.ends_with("// fake"));
    let names: Vec<_> = own.filter_map(|line| line.split([' ', '(']).nth(1)).collect();
    tally(names.split_inclusive(|name| *name == swap).take(FRAMES).flatten().copied())
}

fn check_gears(program: &str, api: &str, swap: &str) {
    let display = Display::start();
    let mut debugger = Debugger::without_program().flags(["--api-stats", program]);
    debugger.command().env("DISPLAY", &display.name);
    let output = debugger
        .run(&format!("tbreak {swap}; run; {}info api calls", "finish; ".repeat(FRAMES - 1)))
        .success();
    let ours = counts_in(&output).remove(0);
    assert_eq!(ours[swap], FRAMES as u64);
    assert_eq!(ours, by_apitrace(&display, program, api, swap));
}

#[test]
fn glxgears_agrees_with_apitrace() {
    check_gears("glxgears", "gl", "glXSwapBuffers");
}

#[test]
fn es2gears_agrees_with_apitrace() {
    check_gears("es2gears_x11", "egl", "eglSwapBuffers");
}

#[test]
fn clinfo_agrees_with_ltrace() {
    let (gpu, log) = (Gpu::any(), tempfile::NamedTempFile::new().unwrap());
    run(gpu.command("ltrace").arg("-o").arg(log.path()).args(["-l", "libOpenCL*", "clinfo"])).success();
    let log = std::fs::read_to_string(log.path()).unwrap();
    let theirs = tally(log.lines().filter_map(|line| line.strip_prefix("clinfo->")?.split('(').next()));

    let commands =
        ["--batch", "--nx", "--api-stats", "-ex", "run > /dev/null", "-ex", "info api calls", "clinfo"];
    let mut ours = counts_in(&run(gpu.command(WAVEBREAK).args(commands)).success()).remove(0);
    // It is called through a pointer, which ltrace does not see.
    assert!(ours.remove("clGetICDLoaderInfoOCLICD").is_some());
    assert!(ours["clGetDeviceInfo"] > 100);
    assert_eq!(ours, theirs);
}
