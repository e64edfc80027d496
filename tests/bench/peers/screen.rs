//! The full-screen interface on a pseudo-terminal: how soon it answers a key, and with how many bytes.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::pty::{Winsize, openpty};

use crate::host::time;
use crate::rows::Subject;
use crate::session::{Debugger, Stage};
use crate::{median, print_heading};

const STEPPING: &str = "TUI `next`, key to screen";
const STARTING: &str = "TUI on ceph-osd: from the start until it";
const SIZE: Winsize = Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
/// The loop has four lines.
const STEPS: u32 = 40;
/// An answer is complete when nothing has followed it for this long.
const SILENCE: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(120);

pub fn compare(stage: &Stage, word: &str) -> Result<()> {
    if STEPPING.contains(word) {
        compare_steps(stage)?;
    }
    if STARTING.contains(word) {
        time_start(stage)?;
    }
    Ok(())
}

/// What one key brought.
struct Answer {
    seconds: f64,
    bytes: usize,
}

fn compare_steps(stage: &Stage) -> Result<()> {
    let debuggers = Vec::from_iter([&stage.own].into_iter().chain(&stage.peers).filter(|it| !it.is_lldb));
    let mut answers = Vec::from_iter(debuggers.iter().map(|_| Vec::new()));
    for _ in 0..stage.runs {
        for (debugger, answers) in debuggers.iter().zip(&mut answers) {
            answers.extend(step(stage, debugger)?);
        }
    }
    let middle = |answers: &Vec<Answer>| {
        (median(answers.iter().map(|it| it.seconds)), median(answers.iter().map(|it| it.bytes as f64)))
    };
    let (seconds, bytes) = middle(&answers[0]);
    print_heading("Work | wavebreak | Peer | Wall | Bytes | Goal");
    for (peer, (its_seconds, its_bytes)) in debuggers.iter().zip(answers.iter().map(middle)).skip(1) {
        println!(
            "| {STEPPING} | {}, {bytes} bytes | {}, {}, {its_bytes} bytes | {:.1}x | {:.2} | 5x, in 1.5 of the bytes |",
            time(seconds),
            peer.name,
            time(its_seconds),
            its_seconds / seconds,
            bytes / its_bytes,
        );
    }
    Ok(())
}

/// In gdb's layout of source and commands, Enter repeats `next`.
fn step(stage: &Stage, debugger: &Debugger) -> Result<Vec<Answer>> {
    let mut screen = Screen::open(&stage.command(debugger, &["-q", "-tui"], Subject::Work("turns"), 1000))?;
    screen.wait_for_quiet()?;
    for line in ["layout src", "tbreak tick", "run", "finish", "next", "next"] {
        screen.press(&format!("{line}\r"))?;
    }
    let answers = (1..STEPS).map(|_| screen.press("\r")).collect();
    screen.press("printf \"turn %ld.\\n\", turn\r")?;
    screen.wait_for(&format!("turn {}.", STEPS / 4))?;
    answers
}

fn time_start(stage: &Stage) -> Result<()> {
    let (mut keys, mut commands) = (Vec::new(), Vec::new());
    for _ in 0..stage.runs {
        let start = Instant::now();
        let mut screen = Screen::open(&stage.command(&stage.own, &["-q", "-tui"], Subject::Ceph, 1))?;
        screen.wait_for("(wavebreak)")?;
        screen.terminal.write_all(b"echo ready\\041")?;
        screen.wait_for("echo ready")?;
        keys.push(start.elapsed().as_secs_f64());
        screen.terminal.write_all(b"\r")?;
        screen.wait_for("ready!")?;
        commands.push(start.elapsed().as_secs_f64());
    }
    print_heading("Work | wavebreak | Goal");
    println!("| {STARTING} answers a key | {} | 100 ms |", time(median(keys)));
    println!("| {STARTING} has run a command | {} | |", time(median(commands)));
    Ok(())
}

struct Screen {
    terminal: File,
    emulator: vt100::Parser,
    debugger: Child,
}

impl Screen {
    fn open(command: &Command) -> Result<Screen> {
        let pair = openpty(&SIZE, None)?;
        let mut session = Command::new("setsid");
        session.arg("--ctty").arg(command.get_program()).args(command.get_args());
        session.current_dir(command.get_current_dir().context("no directory")?);
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => session.env(name, value),
                None => session.env_remove(name),
            };
        }
        session.envs([("TERM", "xterm-256color"), ("LC_ALL", "C.UTF-8")]);
        session.stdin(pair.slave.try_clone()?).stdout(pair.slave.try_clone()?).stderr(pair.slave);
        let emulator = vt100::Parser::new(SIZE.ws_row, SIZE.ws_col, 0);
        Ok(Screen { terminal: pair.master.into(), emulator, debugger: session.spawn()? })
    }

    fn press(&mut self, keys: &str) -> Result<Answer> {
        self.terminal.write_all(keys.as_bytes())?;
        self.wait_for_quiet()
    }

    fn wait_for_quiet(&mut self) -> Result<Answer> {
        let start = Instant::now();
        let mut bytes = self.read(PATIENCE)?;
        let mut seconds = start.elapsed().as_secs_f64();
        while let more @ 1.. = self.read(SILENCE)? {
            (bytes, seconds) = (bytes + more, start.elapsed().as_secs_f64());
        }
        Ok(Answer { seconds, bytes })
    }

    fn wait_for(&mut self, text: &str) -> Result<()> {
        while !self.emulator.screen().contents().contains(text) {
            ensure!(self.read(PATIENCE)? > 0, "no {text:?} in:\n{}", self.emulator.screen().contents());
        }
        Ok(())
    }

    /// Returns how many bytes came, which is none after `patience`.
    fn read(&mut self, patience: Duration) -> Result<usize> {
        if ppoll(&mut [PollFd::new(self.terminal.as_fd(), PollFlags::POLLIN)], Some(patience.into()), None)?
            == 0
        {
            return Ok(0);
        }
        let mut bytes = [0; 16 << 10];
        let count = self.terminal.read(&mut bytes)?;
        self.emulator.process(&bytes[..count]);
        Ok(count)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.debugger.kill().and_then(|()| self.debugger.wait());
    }
}
