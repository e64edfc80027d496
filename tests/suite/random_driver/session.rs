//! Carries a plan out on a terminal, and checks what is left afterwards.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::keys::pasted;
use super::plan::{Action, Conduct, Ending, LARGEST_SCREEN, Plan, Step};
use super::processes::{self, Role};
use crate::support::debugger::{Debugger, WAVEBREAK};
use crate::support::gpu::Gpu;
use crate::support::node::eventually;
use crate::support::process::{DEADLINE, run, with_rocm};
use crate::support::program::Program;
use crate::support::terminal::{CTRL_C, Terminal};

/// A bare `cd` must stay here, and Ctrl-C must not discard the escapes that restore the terminal.
const SET_UP: &str = "export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}; export HOME=$PWD; stty noflsh";
/// The shell stays, or the end of the terminal's session would clear up what the debugger has not.
const THEN_STAY: &str = "trap : INT; \"$@\"; echo $? >status; exec sleep 3600";
const ATTACH: &str =
    "setsid ./churn >output 2>&1 & until [ -s pid ]; do sleep 0.05; done; set -- \"$@\" -p $!";
/// What the line editor writes before it reads a line, and the panes before they are drawn afresh.
const NEW_PROMPT: &str = "\x1b[?2004h";
const NEW_SCREEN: &str = "\x1b[2J";
const REDRAW: &str = "\x0c";
const SINGLE_KEYS: &str = "\x18s";
const PANIC_STATUS: &str = "101\n";

pub fn program_for(gpu: Option<&Gpu>) -> Program {
    gpu.map_or_else(
        || Program::build("g++", "churn.cpp", &["-g", "-O0"]),
        |gpu| gpu.build("churn.cpp", "-O0"),
    )
}

pub struct Session<'a> {
    plan: Plan,
    terminal: Terminal,
    /// Lends its directory, and knows the program's marks.
    debugger: Debugger<'a>,
    /// How much had been written before the last line was typed.
    before_line: usize,
    /// All that has been done so far.
    script: Vec<String>,
}

impl<'a> Session<'a> {
    /// Returns once the program is at a breakpoint, in its kernel if it has one.
    pub fn open(plan: Plan, program: &'a Program) -> Session<'a> {
        let debugger = Debugger::on(program);
        let directory = debugger.directory();
        std::os::unix::fs::symlink(&program.path, directory.join("churn")).unwrap();
        let mut command = shell_around_debugger(&plan);
        command.args(["-q", "-iex", "set confirm off"]).args((!plan.has_panes).then_some("--no-tui"));
        let first_stop = if plan.gpu.is_some() { "break @exchange" } else { "break @work" };
        let start = if plan.attaches { "continue" } else { "run" };
        for line in ["tbreak @round", start, first_stop, "continue", "save breakpoints breakpoints"] {
            command.args(["-ex", &debugger.with_places(line)]);
        }
        command.current_dir(directory).env("SHELL", "/bin/sh").env_remove("DEBUGINFOD_URLS");
        command.env("TMPDIR", directory);

        let terminal = Terminal::start(&command, LARGEST_SCREEN.0, LARGEST_SCREEN.1);
        let session = Session { plan, terminal, debugger, before_line: 0, script: Vec::new() };
        session.await_that("the first stop", || !session.read("breakpoints").is_empty());
        session
    }

    /// Returns how many commands and keys that was.
    pub fn take_step(&mut self) -> usize {
        let Step { action, patience } = self.plan.next_step();
        self.script.push(format!("{action:?} for {patience:?}"));
        match action {
            Action::Command(lines) => self.enter(&lines, patience),
            Action::Keys(keys) => {
                self.press(&keys.concat(), patience);
                return keys.len();
            }
            Action::Resize(columns, rows) => {
                self.terminal.resize(columns, rows);
                return 0;
            }
            Action::KillProgramDuring(lines) => {
                self.kill_during(&lines, patience, Role::Program, Signal::SIGKILL);
                self.interrupt();
            }
            Action::Revive if self.pid_of(Role::Program).is_some() => return 0,
            Action::Revive => self.enter(&["tbreak @blended".into(), "run".into()], Duration::from_secs(2)),
        }
        1
    }

    pub fn end(mut self) {
        let (ending, looks) = (self.plan.ending, self.plan.conduct == Conduct::Looks);
        self.script.push(format!("{ending:?}"));
        self.terminal.resize(LARGEST_SCREEN.0, LARGEST_SCREEN.1);
        assert!(!looks || self.pid_of(Role::Program).is_some(), "the program has died");
        match ending {
            Ending::Continue => {
                self.let_program_end();
                let lines =
                    ["define hook-stop", "end", "delete", "thread 1", "set step-width process", "continue"];
                self.insist(&lines, |session| session.pid_of(Role::Program).is_none());
            }
            Ending::Detach => self.insist(&["detach"], Session::is_program_free),
            Ending::Quit => {}
            Ending::Kill(role, signal) => {
                let (lines, moment) = self.plan.last_command();
                self.script.push(format!("during {lines:?}"));
                self.kill_during(&lines, moment, role, signal);
            }
        }
        // The simulator ends with the debugger, and takes the program along.
        if looks && !self.plan.attaches {
            self.check_result();
        }
        if !matches!(ending, Ending::Kill(..)) {
            self.insist(&["quit"], |session| !session.read("status").is_empty());
            assert_eq!(self.read("status"), "0\n");
        }
        if self.plan.attaches {
            self.check_result();
        }
        self.check_what_is_left();
    }

    fn check_result(&self) {
        self.let_program_end();
        assert!(eventually(|| self.pid_of(Role::Program).is_none()), "the program does not end");
        let expected = result_without_debugger(&self.directory().join("churn"), self.plan.gpu.as_ref());
        assert_eq!(self.read("result"), expected, "its output: {}", self.read("output"));
    }

    fn check_what_is_left(&self) {
        // A job that was attached to has its simulator around the shell.
        let may_stay = |role| match role {
            Role::SimulatorFront | Role::SimulatorServer => self.plan.attaches,
            _ => role == Role::Other,
        };
        let left = || processes::working_in(self.directory());
        let has_ended = || !self.read("status").is_empty() && left().iter().all(|&(role, _)| may_stay(role));
        assert!(eventually(has_ended), "orphans: {:?}", left());
        self.terminal.wait_until_restored();
        self.check_for_panic();
    }

    fn check_for_panic(&self) {
        let output = self.terminal.wait_for_output("");
        let panic = ["panicked at", "Internal error"].iter().find_map(|sign| output.find(sign));
        assert_eq!(panic.map(|start| output[start..].chars().take(400).collect::<String>()), None);
        assert_ne!(self.read("status"), PANIC_STATUS);
    }

    fn enter(&mut self, lines: &[String], patience: Duration) {
        if self.plan.has_panes {
            let start = self.terminal.bytes_written();
            self.type_lines(lines);
            self.terminal.send(&pasted("refresh\r"));
            return self.await_or_interrupt(start, patience);
        }
        if self.terminal.writes_within(Duration::ZERO, self.before_line, "(y or n)") {
            self.terminal.enter("y");
        }
        for line in lines {
            self.before_line = self.terminal.bytes_written();
            self.type_lines(std::slice::from_ref(line));
            self.await_or_interrupt(self.before_line, patience);
        }
    }

    fn type_lines(&self, lines: &[String]) {
        let text: String = lines.iter().map(|line| self.debugger.with_places(line) + "\r").collect();
        // One Ctrl-C closes a dialog, and the next wipes the line. A paste goes to the command line.
        self.terminal.send(&if self.plan.has_panes { CTRL_C.repeat(2) + &pasted(&text) } else { text });
    }

    fn press(&self, keys: &str, patience: Duration) {
        let start = self.terminal.bytes_written();
        // `n` declines a long list of completions.
        let (before, after) = if self.plan.has_panes { ("\x03\t", REDRAW) } else { ("", "n\x03") };
        self.terminal.send(&format!("{before}{keys}{after}"));
        self.await_or_interrupt(start, patience / 4);
    }

    fn kill_during(&self, lines: &[String], moment: Duration, role: Role, signal: Signal) {
        let victim = self.pid_of(role);
        assert!(victim.is_some() || role == Role::Program, "there is no {role:?}");
        self.type_lines(lines);
        sleep(moment);
        // The command may have ended the program first.
        let _ = victim.map(|victim| kill(victim, signal));
    }

    fn await_or_interrupt(&self, start: usize, patience: Duration) {
        if !self.is_ready_within(patience, start) {
            self.interrupt();
        }
    }

    /// Whatever the debugger is doing, it has to come back for more.
    fn interrupt(&self) {
        let (began, mut patience) = (Instant::now(), Duration::from_millis(100));
        let start = self.terminal.bytes_written();
        while self.read("status").is_empty() {
            assert!(began.elapsed() < DEADLINE, "it hangs");
            self.terminal.send(&match self.plan.has_panes {
                true => format!("{CTRL_C}{CTRL_C}{SINGLE_KEYS}{}", pasted("refresh\r")),
                false => CTRL_C.into(),
            });
            if self.is_ready_within(patience, start) {
                return;
            }
            patience *= 2;
        }
        self.check_for_panic();
        assert!(
            self.script.last().is_some_and(|last| last == "quit"),
            "it has ended: {}",
            self.read("status")
        );
    }

    fn is_ready_within(&self, patience: Duration, start: usize) -> bool {
        self.terminal.writes_within(
            patience,
            start,
            if self.plan.has_panes { NEW_SCREEN } else { NEW_PROMPT },
        )
    }

    /// Enters the lines until they have had their effect: a question or a late interrupt may swallow them.
    fn insist(&mut self, lines: &[&str], is_done: impl Fn(&Self) -> bool) {
        self.script.extend(lines.iter().map(|line| line.to_string()));
        let lines: Vec<_> = ["set confirm off"].iter().chain(lines).map(|line| line.to_string()).collect();
        let (began, mut patience) = (Instant::now(), Duration::from_millis(100));
        while !is_done(self) {
            assert!(began.elapsed() < DEADLINE, "{lines:?} have no effect");
            self.enter(&lines, patience);
            patience = patience.mul_f32(1.5);
        }
    }

    fn await_that(&self, what: &str, holds: impl Fn() -> bool) {
        eventually(|| holds() || !self.read("status").is_empty());
        assert!(holds(), "waited for {what}");
    }

    fn is_program_free(&self) -> bool {
        let status = fs::read_to_string(format!("/proc/{}/status", self.read("pid").trim()));
        status.expect("the program lives").contains("TracerPid:\t0\n")
    }

    fn let_program_end(&self) {
        fs::write(self.directory().join("go"), "").unwrap();
    }

    fn pid_of(&self, wanted: Role) -> Option<Pid> {
        processes::working_in(self.directory())
            .into_iter()
            .find(|&(role, _)| role == wanted)
            .map(|(_, pid)| pid)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.directory().join(name)).unwrap_or_default()
    }

    fn directory(&self) -> &Path {
        self.debugger.directory()
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let screen = self.terminal.wait_for("");
            eprintln!("{:?}\n{}\nThe screen:\n{screen}", self.plan, self.script.join("\n"));
        }
        for (_, pid) in processes::working_in(self.directory()) {
            let _ = kill(pid, Signal::SIGKILL);
        }
    }
}

/// A job that is attached to shares the debugger's simulator, and has to outlive the debugger in it.
fn shell_around_debugger(plan: &Plan) -> Command {
    let mut shell = match &plan.gpu {
        Some(gpu) if plan.attaches => gpu.command("sh"),
        _ => with_rocm("sh"),
    };
    let script = if plan.attaches { format!("{ATTACH}; {THEN_STAY}") } else { THEN_STAY.into() };
    shell.args(["-c", &format!("{SET_UP}; {script}"), "sh"]);
    match plan.gpu.as_ref().filter(|_| !plan.attaches).map(|gpu| gpu.command(WAVEBREAK)) {
        Some(simulated) => shell.args(simulated.get_args()),
        None => shell.arg(WAVEBREAK),
    };
    shell.arg("churn");
    shell
}

fn result_without_debugger(program: &Path, gpu: Option<&Gpu>) -> String {
    static KNOWN: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());
    let compute = || {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("go"), "").unwrap();
        let mut command = gpu.map_or_else(|| with_rocm(program), |gpu| gpu.command(program));
        run(command.current_dir(directory.path())).success();
        let result = fs::read_to_string(directory.path().join("result")).unwrap();
        assert_ne!(result, "0\n");
        result
    };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(program.canonicalize().unwrap()).or_insert_with(compute).clone()
}
