//! Starts a program under ptrace, stopped before its first instruction.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::errno::Errno;
use nix::sys::ptrace::{self as trace, Options};
use nix::sys::signal::{Signal::SIGKILL, kill};
use nix::unistd::{ForkResult, Pid, fork};
use wavebreak_api::{Exit, LaunchSpec};

use super::ptrace::{self, Pace, Status, Wait};

/// Until the program itself is in place, what its shell starts is not traced.
const WHILE_STARTING: Options = Options::PTRACE_O_EXITKILL.union(Options::PTRACE_O_TRACEEXEC);
pub(super) const WHILE_RUNNING: Options = WHILE_STARTING
    .union(Options::PTRACE_O_TRACECLONE)
    .union(Options::PTRACE_O_TRACEFORK)
    .union(Options::PTRACE_O_TRACEVFORK)
    .union(Options::PTRACE_O_TRACEVFORKDONE)
    .union(Options::PTRACE_O_TRACEEXIT)
    .union(Options::PTRACE_O_TRACESYSGOOD);

/// `check_cancelled` is asked while a shell expands the arguments, which may take for ever.
pub fn launch(program: &Path, spec: &LaunchSpec, check_cancelled: impl Fn() -> Result<()>) -> Result<Pid> {
    let through_shell = spec.job.is_none()
        && spec.arguments.contains(|c: char| !c.is_alphanumeric() && !" +,-./:=@_".contains(c));
    let image = Image::new(program, spec, through_shell)?;
    let (gate, open_gate) = io::pipe()?;
    let (mut failure, report_failure) = io::pipe()?;

    // SAFETY: the child makes only async-signal-safe calls, on data that was prepared above.
    let pid = match unsafe { fork() }.context("Cannot start a process")? {
        ForkResult::Parent { child } => child,
        ForkResult::Child => {
            drop(open_gate);
            image.execute(&gate, &report_failure)
        }
    };
    drop(report_failure);

    let started = (|| {
        trace::seize(pid, WHILE_STARTING)
            .map_err(|_| anyhow!("Cannot trace a program: {}.", crate::diagnosis::launch_refusal()))?;
        drop(open_gate);
        if through_shell {
            await_exec(pid, &check_cancelled).map_err(|error| explain(error, program, &mut failure))?;
            ptrace::resume(pid, Pace::Run, None)?;
        }
        await_exec(pid, &check_cancelled).map_err(|error| explain(error, program, &mut failure))?;
        Ok(trace::setoptions(pid, WHILE_RUNNING)?)
    })();
    if started.is_err() && ptrace::wait(Some(pid), Wait::Poll).is_ok() {
        let _ = kill(pid, SIGKILL);
        while ptrace::wait(Some(pid), Wait::Block).is_ok() {}
    }
    started.map(|()| pid)
}

#[derive(Debug)]
struct EndedEarly(Exit);

impl std::fmt::Display for EndedEarly {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.0 {
            Exit::Code(code) => write!(formatter, "During startup program exited with code {code}."),
            _ => write!(formatter, "During startup program was ended by a signal."),
        }
    }
}

fn await_exec(pid: Pid, check_cancelled: impl Fn() -> Result<()>) -> Result<()> {
    loop {
        match ptrace::wait(Some(pid), Wait::Poll)?.map(|(_, status)| status) {
            Some(Status::Event(libc::PTRACE_EVENT_EXEC)) => return Ok(()),
            Some(Status::Ended(exit)) => bail!(EndedEarly(exit)),
            Some(Status::Signal(signal)) => ptrace::resume(pid, Pace::Run, Some(signal))?,
            Some(_) => ptrace::resume(pid, Pace::Run, None)?,
            None => {
                check_cancelled()?;
                std::thread::sleep(Duration::from_micros(200));
            }
        }
    }
}

/// Prefers the child's own report of why it could not execute.
fn explain(error: anyhow::Error, program: &Path, failure: &mut PipeReader) -> anyhow::Error {
    let mut errno = [0; 4];
    if !error.is::<EndedEarly>() || failure.read_exact(&mut errno).is_err() {
        return error;
    }
    let cause = match Errno::from_raw(i32::from_ne_bytes(errno)) {
        Errno::EACCES => "it is not executable (chmod +x?)",
        Errno::ENOENT => "it, or the loader that it names, does not exist",
        other => other.desc(),
    };
    anyhow!("Cannot run {}: {cause}.", program.display())
}

/// Everything that the child needs, made before the fork since it may not allocate.
struct Image {
    path: CString,
    is_job: bool,
    arguments: StringArray,
    environment: StringArray,
    directory: Option<CString>,
    terminal: Option<File>,
}

impl Image {
    fn new(program: &Path, spec: &LaunchSpec, through_shell: bool) -> Result<Image> {
        let arguments: Vec<OsString> = if let Some(words) = &spec.job {
            words.clone()
        } else if through_shell {
            // The path travels as $0, so that it is never read as shell text.
            let script = format!("exec \"$0\" {}", spec.arguments);
            vec!["/bin/sh".into(), "-c".into(), script.into(), program.into()]
        } else {
            [program.into()].into_iter().chain(spec.arguments.split_whitespace().map(Into::into)).collect()
        };

        let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        for (name, value) in &spec.environment {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(OsStr::new(name)),
            };
        }
        let environment = variables.into_iter().map(|(name, value)| [name, value].join(OsStr::new("=")));

        if let Some(directory) = &spec.directory {
            ensure!(directory.is_dir(), "Cannot run in {}: no such directory.", directory.display());
        }
        let open_terminal = |path: &Path| {
            let file = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path);
            file.with_context(|| format!("Cannot open the terminal {}", path.display()))
        };
        Ok(Image {
            path: c_string(if through_shell { &arguments[0] } else { program.as_os_str() })?,
            is_job: spec.job.is_some(),
            arguments: StringArray::new(arguments)?,
            environment: StringArray::new(environment)?,
            directory: spec.directory.as_deref().map(|path| c_string(path.as_os_str())).transpose()?,
            terminal: spec.terminal.as_deref().map(open_terminal).transpose()?,
        })
    }

    /// Runs in the child. It waits at `gate` until the parent traces it.
    fn execute(&self, gate: &PipeReader, failure: &PipeWriter) -> ! {
        // SAFETY: plain system calls on valid descriptors and NUL-terminated strings.
        unsafe {
            // Rust ignores SIGPIPE, and a front end may ignore or block more.
            for signal in 1..=libc::SIGRTMAX() {
                if !self.is_job || signal == libc::SIGPIPE {
                    libc::signal(signal, libc::SIG_DFL);
                }
            }
            let mut none = std::mem::zeroed();
            libc::sigemptyset(&mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());

            if let Some(terminal) = &self.terminal {
                libc::setsid();
                libc::ioctl(terminal.as_raw_fd(), libc::TIOCSCTTY, 0);
                for stream in 0..3 {
                    libc::dup2(terminal.as_raw_fd(), stream);
                }
            }
            // As under gdb, addresses are the same in each run.
            if !self.is_job {
                libc::personality(
                    (libc::personality(0xffff_ffff) | libc::ADDR_NO_RANDOMIZE) as libc::c_ulong,
                );
            }
            libc::read(gate.as_raw_fd(), [0u8].as_mut_ptr().cast(), 1);

            if self.directory.as_ref().is_none_or(|directory| libc::chdir(directory.as_ptr()) == 0) {
                libc::execve(
                    self.path.as_ptr(),
                    self.arguments.pointers.as_ptr(),
                    self.environment.pointers.as_ptr(),
                );
            }
            let errno = Errno::last_raw().to_ne_bytes();
            libc::write(failure.as_raw_fd(), errno.as_ptr().cast(), errno.len());
            libc::_exit(127)
        }
    }
}

/// Strings as `execve` takes them.
struct StringArray {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl StringArray {
    fn new(strings: impl IntoIterator<Item = OsString>) -> Result<StringArray> {
        let strings: Vec<CString> = strings.into_iter().map(|text| c_string(&text)).collect::<Result<_>>()?;
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(StringArray { pointers, _strings: strings })
    }
}

fn c_string(text: &OsStr) -> Result<CString> {
    CString::new(text.as_bytes()).map_err(|_| anyhow!("An argument or variable holds a NUL byte."))
}
