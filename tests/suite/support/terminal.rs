//! Runs a command on a real pseudo-terminal, types at it and reads its screen.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use nix::fcntl::OFlag;
use nix::pty::{grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::Pid;
use tempfile::TempDir;

use super::process::DEADLINE;

pub const ENTER: &str = "\r";
pub const TAB: &str = "\t";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const CTRL_C: &str = "\x03";

const BEGIN_FRAME: &[u8] = b"\x1b[?2026h";
const END_FRAME: &[u8] = b"\x1b[?2026l";
const LEAVE_PANES: &[u8] = b"\x1b[?1049l";

pub struct Terminal {
    master: File,
    /// Held open, so that the terminal's modes can be read after the command has ended.
    command_side: File,
    path: PathBuf,
    pid: Pid,
    shared: Arc<(Mutex<Seen>, Condvar)>,
    _home: TempDir,
}

struct Seen {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
    /// How many of those the emulator has had.
    shown: usize,
    status: Option<ExitStatus>,
}

impl Seen {
    /// Shows a frame only once it is whole, as a terminal with synchronised output does.
    fn receive(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        // A read may have ended within a mark.
        let start = self.shown.saturating_sub(BEGIN_FRAME.len());
        let last = |mark: &[u8]| self.bytes[start..].windows(mark.len()).rposition(|window| window == mark);
        let unfinished =
            last(BEGIN_FRAME).filter(|&begun| Some(begun) > last(END_FRAME).max(last(LEAVE_PANES)));
        let end = unfinished.map_or(self.bytes.len(), |begun| self.shown.max(start + begun));
        self.emulator.process(&self.bytes[self.shown..end]);
        self.shown = end;
    }
}

impl Terminal {
    /// Unless `command` says otherwise, it gets a UTF-8 xterm and empty config and state directories.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Terminal {
        let (master, command_side, path) = open_pair();
        set_size(&path, columns, rows);
        let home = tempfile::tempdir().unwrap();
        let mut session = Command::new("setsid");
        session.arg("--ctty").arg(command.get_program()).args(command.get_args());
        session.envs([("TERM", "xterm-256color"), ("COLORTERM", "truecolor"), ("LC_ALL", "C.UTF-8")]);
        session.env_remove("NO_COLOR").env_remove("TMUX").env_remove("COLORFGBG");
        session.env("XDG_CONFIG_HOME", home.path()).env("XDG_STATE_HOME", home.path());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => session.env(name, value),
                None => session.env_remove(name),
            };
        }
        if let Some(directory) = command.get_current_dir() {
            session.current_dir(directory);
        }
        let stream = || command_side.try_clone().unwrap();
        let mut child = session.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();

        let seen = Seen {
            emulator: vt100::Parser::new(rows, columns, 0),
            bytes: Vec::new(),
            shown: 0,
            status: None,
        };
        let shared = Arc::new((Mutex::new(seen), Condvar::new()));
        let pid = Pid::from_raw(child.id() as i32);
        let (mut reader, read) = (master.try_clone().unwrap(), shared.clone());
        thread::spawn(move || {
            let mut buffer = [0; 16384];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let mut seen = lock(&read.0);
                seen.receive(&buffer[..length]);
                read.1.notify_all();
            }
        });
        let ended = shared.clone();
        thread::spawn(move || {
            let status = child.wait().ok();
            lock(&ended.0).status = status;
            ended.1.notify_all();
        });
        Terminal { master, command_side, path, pid, shared, _home: home }
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    pub fn send(&self, keys: &str) {
        (&self.master).write_all(keys.as_bytes()).unwrap();
    }

    /// Types a line and Enter.
    pub fn enter(&self, line: &str) {
        self.send(&format!("{line}{ENTER}"));
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        // The emulator only grows: what was drawn for the old size may still be on its way.
        let mut seen = lock(&self.shared.0);
        let (old_rows, old_columns) = seen.emulator.screen().size();
        seen.emulator.set_size(rows.max(old_rows), columns.max(old_columns));
        drop(seen);
        set_size(&self.path, columns, rows);
    }

    /// Waits for `text` on the screen, and returns the screen's text.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        text_of(&self.wait_until(&format!("{text:?}"), |screen| text_of(screen).contains(text)))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> vt100::Screen {
        self.wait(what, |seen| holds(seen.emulator.screen())).emulator.screen().clone()
    }

    /// Waits for `text` among all the bytes written so far, escapes included, and returns them.
    #[track_caller]
    pub fn wait_for_output(&self, text: &str) -> String {
        self.wait_for_output_beyond(0, text)
    }

    /// The same for what follows the first `start` bytes.
    #[track_caller]
    pub fn wait_for_output_beyond(&self, start: usize, text: &str) -> String {
        let output = |seen: &Seen| String::from_utf8_lossy(&seen.bytes[start..]).into_owned();
        output(&self.wait(&format!("the output {text:?}"), |seen| output(seen).contains(text)))
    }

    /// Whether `text` is written beyond the first `start` bytes, now or within `patience`.
    pub fn writes_within(&self, patience: Duration, start: usize, text: &str) -> bool {
        let is_missing = |seen: &mut Seen| !String::from_utf8_lossy(&seen.bytes[start..]).contains(text);
        let waited = self.shared.1.wait_timeout_while(lock(&self.shared.0), patience, is_missing);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    pub fn bytes_written(&self) -> usize {
        lock(&self.shared.0).bytes.len()
    }

    #[track_caller]
    pub fn wait_for_exit(&self) -> ExitStatus {
        self.wait("the command to end", |seen| seen.status.is_some()).status.unwrap()
    }

    /// The terminal echoes and edits lines, as a shell expects to find it.
    pub fn is_cooked(&self) -> bool {
        let flags = tcgetattr(&self.command_side).unwrap().local_flags;
        flags.contains(LocalFlags::ECHO | LocalFlags::ICANON | LocalFlags::ISIG)
    }

    /// Waits until the terminal is as a shell expects to find it.
    #[track_caller]
    pub fn wait_until_restored(&self) {
        self.wait_until("the ordinary screen", |screen| {
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        assert!(self.is_cooked(), "the terminal is left raw");
    }

    #[track_caller]
    fn wait(&self, what: &str, holds: impl Fn(&Seen) -> bool) -> MutexGuard<'_, Seen> {
        let waited = self.shared.1.wait_timeout_while(lock(&self.shared.0), DEADLINE, |seen| !holds(seen));
        let (seen, outcome) = waited.unwrap_or_else(PoisonError::into_inner);
        let screen = seen.emulator.screen();
        assert!(
            !outcome.timed_out(),
            "waited for {what}; exit: {:?}; screen:\n{}",
            seen.status,
            text_of(screen)
        );
        seen
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if lock(&self.shared.0).status.is_none() {
            killpg(self.pid, Signal::SIGKILL).ok();
        }
    }
}

/// One line for each row.
pub fn text_of(screen: &vt100::Screen) -> String {
    screen.rows(0, screen.size().1).collect::<Vec<_>>().join("\n")
}

fn lock(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Unlike `openpty`'s, these ends do not leak into the commands of other tests.
/// The master, the other side, and that one's path.
pub fn open_pair() -> (File, File, PathBuf) {
    let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
    grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
    let path = PathBuf::from(ptsname_r(&master).unwrap());
    let other = File::options().read(true).write(true).custom_flags(nix::libc::O_NOCTTY).open(&path).unwrap();
    (OwnedFd::from(master).into(), other, path)
}

fn set_size(terminal: &std::path::Path, columns: u16, rows: u16) {
    let size = ["cols".into(), columns.to_string(), "rows".into(), rows.to_string()];
    assert!(Command::new("stty").arg("-F").arg(terminal).args(size).status().unwrap().success());
}
