//! Writes text to the standard streams, in colour if asked.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Output};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::style::Stylize;

use crate::text::{Role, Text};

static MID_LINE: AtomicBool = AtomicBool::new(false);
static LOSS: OnceLock<String> = OnceLock::new();

/// Where the results of commands go. A failure is kept for [`loss`].
pub struct Results<W>(pub W);

impl<W: Write> Write for Results<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect_err(note_loss)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().inspect_err(note_loss)
    }
}

/// A reader that has gone, as `head` does, wanted no more.
fn note_loss(error: &io::Error) {
    if !matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::Interrupted) {
        LOSS.get_or_init(|| error.to_string());
    }
}

/// Why some results could not be written.
pub fn loss() -> Option<&'static str> {
    LOSS.get().map(String::as_str)
}

pub fn wants_colour() -> bool {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let is_capable = std::env::var_os("TERM").is_some_and(|terminal| terminal != "dumb");
    is_capable && !is_refused && io::stdout().is_terminal() && io::stderr().is_terminal()
}

/// gdb's colours.
pub fn coloured(text: &Text) -> String {
    let paint = |(role, text): (Role, &str)| match role {
        Role::Plain => text.to_string(),
        Role::Function | Role::Warning => text.dark_yellow().to_string(),
        Role::File => text.dark_green().to_string(),
        Role::Variable => text.dark_cyan().to_string(),
        Role::Address => text.dark_blue().to_string(),
        Role::Heading => text.bold().to_string(),
        Role::Note => text.dim().to_string(),
        Role::Error => text.dark_red().to_string(),
    };
    text.spans().map(paint).collect()
}

pub fn print(text: &Text, paint: fn(&Text) -> String) {
    match text.is_diagnostic() {
        true => write(io::stderr(), paint(text).as_bytes()),
        false => write(Results(io::stdout()), paint(text).as_bytes()),
    }
}

/// Flushes at once, because the program may write next. As in gdb, a closed stream ends nothing.
pub fn write(mut stream: impl Write, bytes: &[u8]) {
    let _ = stream.write_all(bytes).and_then(|()| stream.flush());
    if let Some(&last) = bytes.last() {
        MID_LINE.store(last != b'\n', Ordering::Relaxed);
    }
}

/// The line editor draws over its whole line, and would wipe out what `output` or the program left there.
pub fn start_fresh_line() {
    if MID_LINE.load(Ordering::Relaxed) {
        write(io::stdout(), b"\n");
    }
}

/// Wipes out the unfinished line.
pub fn erase_line() {
    write(io::stdout(), b"\r\x1b[K");
    MID_LINE.store(false, Ordering::Relaxed);
}

/// Runs a command on our own streams.
pub fn run_sharing(command: &mut Command) -> io::Result<Output> {
    Ok(Output { status: command.status()?, stdout: Vec::new(), stderr: Vec::new() })
}
