//! The site's launcher, with a deputy put before the program on its command line.

use std::env;
use std::fs::File;
use std::io::{IsTerminal, stdin};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal as UnixSignal, kill};
use nix::unistd::Pid;
use wavebreak_api::{Exit, LaunchSpec, Signal};
use wavebreak_link::Invitation;

use crate::GLANCE;

/// The user's mark for where the program begins.
const MARK: &str = "%";
/// Between the programs of one job.
const SEPARATOR: &str = ":";
/// Options of mpirun and srun whose value is a name, which may well be that of a program too.
const TAKE_A_NAME: &str = "-A -C -H -J -N -e -i -m -o -p -q -w -x --account --bind-to --constraint --cpu-bind \
    --distribution --epilog --error --export --gpu-bind --host --hostfile --hosts --input --job-name --launcher \
    --machinefile --map-by --mpi --nodelist --output --partition --prefix --prolog --qos --rank-by --reservation \
    --task-epilog --task-prolog --wdir";
const TAKE_TWO_NAMES: &str = "--mca --gmca --prtemca --pmixmca --env --genv";
/// So that the launcher leaves the other ranks alone when one is lost. The user's own values win.
const KEEP_GOING: [(&str, &str); 5] = [
    ("OMPI_MCA_orte_abort_on_non_zero_status", "0"),
    ("OMPI_MCA_orte_enable_recovery", "1"),
    ("PRTE_MCA_prte_default_runtime_options", "recoverable"),
    ("SLURM_KILL_BAD_EXIT", "0"),
    ("SLURM_NO_KILL", "set"),
];
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct Launcher {
    words: Vec<String>,
    /// The first, if the job has several.
    pub program: PathBuf,
}

impl Launcher {
    /// `deputy` is the command that runs a program as a rank under an engine.
    pub fn new(command: &[String], deputy: &[String]) -> Result<Launcher> {
        let (launcher, rest) =
            command.split_first().context("--mpi needs a command, such as: -- mpirun -n 8 ./app")?;
        let (mut words, mut programs) = (vec![launcher.clone()], Vec::new());
        for part in rest.split(|word| word == SEPARATOR) {
            let (options, program) = split_at_program(part).with_context(|| {
                format!(
                    "cannot tell which word of the {launcher} command is the program; put a {MARK} before it"
                )
            })?;
            words.extend((!programs.is_empty()).then(|| SEPARATOR.into()));
            words.extend([options, deputy, program].concat());
            programs.push(&program[0]);
        }
        Ok(Launcher { words, program: programs[0].into() })
    }

    pub(crate) fn start(&self, invitation: &Invitation, spec: &LaunchSpec) -> Result<Running> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env(Invitation::VARIABLE, invitation.to_text());
        command.envs(KEEP_GOING.into_iter().filter(|(name, _)| env::var_os(name).is_none()));
        // Ctrl-C stops the ranks, and must not end the launcher.
        command.process_group(0);
        if let Some(path) = &spec.terminal {
            let open = || File::options().read(true).write(true).custom_flags(nix::libc::O_NOCTTY).open(path);
            command.stdin(open()?).stdout(open()?).stderr(open()?);
        } else if stdin().is_terminal() {
            command.stdin(Stdio::null());
        }
        Ok(Running(command.spawn().with_context(|| format!("Cannot run {}", self.words[0]))?))
    }
}

fn split_at_program(words: &[String]) -> Option<(&[String], &[String])> {
    if let Some(mark) = words.iter().position(|word| word == MARK) {
        return Some((&words[..mark], &words[mark + 1..])).filter(|(_, program)| !program.is_empty());
    }
    // Open MPI takes long options with one dash too.
    let is_among =
        |options: &str, word: &str| options.split(' ').any(|option| [option, &option[1..]].contains(&word));
    let mut index = 0;
    loop {
        index += match words.get(index)? {
            word if is_among(TAKE_TWO_NAMES, word) => 3,
            word if word.starts_with('-') && is_among(TAKE_A_NAME, word) => 2,
            word if is_program(word) => return Some(words.split_at(index)),
            _ => 1,
        };
    }
}

fn is_program(word: &str) -> bool {
    let can_run = |path: &Path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let search = env::var_os("PATH").unwrap_or_default();
    can_run(word.as_ref()) || env::split_paths(&search).any(|directory| can_run(&directory.join(word)))
}

pub(crate) struct Running(Child);

impl Running {
    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn exit(&mut self) -> Option<Exit> {
        let status = self.0.try_wait().ok()??;
        status.code().map(Exit::Code).or(status.signal().map(|signal| Exit::Signal(Signal(signal))))
    }

    /// For when its ranks have ended. One that lingers is ended.
    pub fn finish(&mut self) -> Exit {
        self.await_exit().unwrap_or_else(|| self.end())
    }

    /// It gets the time to clear up after itself.
    pub fn end(&mut self) -> Exit {
        if self.exit().is_none() {
            let _ = kill(Pid::from_raw(self.pid() as i32), UnixSignal::SIGTERM);
        }
        if self.await_exit().is_none() && self.0.kill().is_ok() {
            let _ = self.0.wait();
        }
        Exit::Killed
    }

    /// Leaves it running, and clears its place in the process table once it has ended.
    pub fn abandon(mut self) {
        if self.exit().is_none() {
            std::thread::spawn(move || self.0.wait());
        }
    }

    fn await_exit(&mut self) -> Option<Exit> {
        let deadline = Instant::now() + PATIENCE;
        while self.exit().is_none() && Instant::now() < deadline {
            std::thread::sleep(GLANCE);
        }
        self.exit()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(command: &str) -> Result<String> {
        let words: Vec<String> = command.split(' ').map(Into::into).collect();
        Ok(Launcher::new(&words, &["DEPUTY".into()])?.words.join(" "))
    }

    #[test]
    fn the_deputy_goes_before_each_program_and_never_before_a_value() {
        for expected in [
            "mpirun -n 8 --oversubscribe DEPUTY /bin/sh true",
            "mpirun -np 2 --mca plm_rsh_agent sh -map-by true DEPUTY cat -n",
            "srun -J test -p true -N 2 --ntasks-per-node=4 DEPUTY cat",
            "mpirun -n 1 DEPUTY cat a : -n 3 DEPUTY true",
        ] {
            assert_eq!(rewritten(&expected.replace("DEPUTY ", "")).unwrap(), expected);
        }
        assert_eq!(rewritten("srun -n 2 env A=1 % ./app").unwrap(), "srun -n 2 env A=1 DEPUTY ./app");
    }

    #[test]
    fn a_program_that_is_not_found_asks_for_the_mark() {
        for command in ["mpirun -n 2 ./no-such-program", "mpirun -n 2 %", "mpirun"] {
            assert!(rewritten(command).unwrap_err().to_string().ends_with("put a % before it"));
        }
    }
}
