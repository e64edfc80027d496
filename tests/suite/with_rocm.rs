//! `amd/with-rocm`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, geteuid};
use tempfile::TempDir;

use crate::support::process::{DEADLINE, WITH_ROCM, run, with_rocm};
use crate::support::program::Program;

#[test]
fn hipcc_gives_a_kernel_line_device_code() {
    let saxpy = Program::hip("saxpy.hip", "gfx90a", "-O0");
    let mut command = with_rocm("hipcc");
    command.args(["--offload-arch=gfx90a", "--cuda-device-only", "-g", "-S", "-o", "-"]).arg(&saxpy.source);
    let assembly = run(&mut command).success();
    assert!(assembly.contains(&format!("saxpy.hip:{}:", saxpy.line("store"))), "{assembly}");
}

#[test]
fn a_command_keeps_its_directory_files_and_arguments() {
    let (directory, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir_in("/tmp").unwrap());
    fs::write(directory.path().join("input"), "from outside\n").unwrap();
    let mut command = with_rocm("sh");
    command.args(["-c", r#"cat input >"$1/output"; shift; pwd -P; printf '[%s]' "$@""#, "sh"]);
    command.arg(elsewhere.path()).args(["a b", "", "$HOME", "*"]).current_dir(&directory);
    let here = directory.path().canonicalize().unwrap();
    assert_eq!(run(&mut command).success(), format!("{}\n[a b][][$HOME][*]", here.display()));
    assert_eq!(fs::read_to_string(elsewhere.path().join("output")).unwrap(), "from outside\n");
}

#[test]
fn the_exit_status_is_the_command_s() {
    assert_eq!(run(with_rocm("sh").args(["-c", "exit 42"])).status.code(), Some(42));
    assert_eq!(
        run(with_rocm("sh").args(["-c", "kill -TERM $$"])).status.signal(),
        Some(Signal::SIGTERM as i32)
    );
    assert_eq!(run(&mut with_rocm("no-such-command")).status.code(), Some(127));
}

#[test]
fn a_call_from_inside_needs_no_cache_of_its_own() {
    let machine = Machine::new();
    let mut command = with_rocm("env");
    command.arg(format!("XDG_CACHE_HOME={}", machine.path("cache").display())).args([WITH_ROCM, "--ready"]);
    run(&mut command).success();
}

#[test]
fn bad_arguments_download_nothing() {
    let machine = Machine::new();
    for (arguments, message) in [(&[][..], "usage:"), (&["--"], "usage:"), (&["--redy"], "no option --redy")]
    {
        let finished = run(&mut machine.with_rocm(arguments));
        assert!(finished.status.code() == Some(125) && finished.output.contains(message), "{finished:?}");
    }
    assert_eq!(run(&mut machine.with_rocm(&["--ready"])).status.code(), Some(1));
    assert_eq!(machine.downloads(), 0);
}

#[test]
fn an_installed_rocm_is_used_as_it_is() {
    let machine = Machine::new();
    machine.script("rocm/bin/hipcc", r#"echo "installed, with $LD_LIBRARY_PATH""#);
    let mut command = machine.with_rocm(&["hipcc"]);
    command.env("ROCM_PATH", "rocm").env_remove("LD_LIBRARY_PATH");
    assert_eq!(
        run(&mut command).success(),
        format!("installed, with {}\n", machine.path("rocm/lib").display())
    );

    let finished = run(command.env("ROCM_PATH", "/nowhere"));
    assert_eq!(finished.status.code(), Some(125));
    assert!(finished.output.contains("/nowhere, which has no bin/hipcc"), "{finished:?}");
    assert_eq!(machine.downloads(), 0);
}

#[test]
fn an_unprivileged_user_sets_up_and_gains_nothing() {
    const NOBODY: u32 = 65534;
    let machine = Machine::new();
    let user = if geteuid().is_root() { NOBODY } else { geteuid().as_raw() };
    let mut command = machine.with_rocm(&["sh", "-c", "hipcc; id -u; grep CapEff /proc/self/status"]);
    if geteuid().is_root() {
        std::os::unix::fs::chown(machine.path("."), Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    let output = run(&mut command).success();
    assert!(output.ends_with(&format!("\nunpacked\n{user}\nCapEff:\t0000000000000000\n")), "{output}");
}

#[test]
fn two_first_calls_share_one_download() {
    let machine = Machine::new();
    let first = machine.start_until(HALF_UNPACKED);
    let second = machine.start_until("waiting for another set-up");
    for call in [first, second] {
        let output = call.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(0), b"unpacked\n".as_slice()));
    }
    assert_eq!(machine.downloads(), 1);
    assert_eq!(run(&mut machine.with_rocm(&["--versions"])).success(), "hipcc\t1.0\n");
}

#[test]
fn an_interrupted_first_call_leaves_no_half_of_a_tree() {
    let machine = Machine::new();
    let mut first = machine.start_until(HALF_UNPACKED);
    killpg(Pid::from_raw(first.id() as i32), Signal::SIGKILL).unwrap();
    first.wait().unwrap();
    assert_eq!(run(&mut machine.with_rocm(&["--ready"])).status.code(), Some(1));

    let output = run(&mut machine.with_rocm(&["hipcc"])).success();
    assert!(output.ends_with("\nunpacked\n"), "{output}");
    assert_eq!(run(&mut machine.with_rocm(&["--versions"])).success(), "hipcc\t1.0\n");
}

#[test]
fn a_failed_download_says_so_and_is_tried_again() {
    let machine = Machine::new();
    let finished = run(machine.with_rocm(&["hipcc"]).env("DOWNLOAD_STATUS", "100"));
    assert!(
        finished.status.code() == Some(125) && finished.output.contains("download failed"),
        "{finished:?}"
    );
    run(&mut machine.with_rocm(&["hipcc"])).success();
    assert_eq!(machine.downloads(), 2);
}

#[test]
fn fortran_is_downloaded_only_when_more_than_hip_is_wanted() {
    let machine = Machine::new();
    let asks_for_flang = || fs::read_to_string(machine.path("downloads")).unwrap().contains("flang");
    run(&mut machine.with_rocm(&["--hip", "hipcc"])).success();
    assert!(!asks_for_flang());
    run(&mut machine.with_rocm(&["--hip", "--ready"])).success();
    assert_eq!(run(&mut machine.with_rocm(&["--ready"])).status.code(), Some(1));

    // The tree for HIP is also what earlier releases made, and may be in use.
    let files = || {
        run(Command::new("find").arg(machine.path("cache/wavebreak/rocm-1")).args(["-printf", "%p %s\n"]))
            .success()
    };
    let before = files();
    assert!(run(&mut machine.with_rocm(&["hipcc"])).success().ends_with("\nunpacked\n"));
    assert!(asks_for_flang());
    assert_eq!(files(), before);

    fs::remove_dir_all(machine.path("cache/wavebreak/rocm-1")).unwrap();
    assert_eq!(run(&mut machine.with_rocm(&["--hip", "hipcc"])).success(), "unpacked\n");
    assert_eq!(machine.downloads(), 2);
}

#[test]
fn the_binary_carries_the_script() {
    let machine = Machine::new();
    let mut command = machine.command(env!("CARGO_BIN_EXE_wavebreak"));
    let finished = run(command.args(["with-rocm", "sh", "-c", r#"hipcc; echo "$0"; exit 3"#, "-ex"]));
    assert!(
        finished.status.code() == Some(3) && finished.output.ends_with("\nunpacked\n-ex\n"),
        "{finished:?}"
    );
}

const HALF_UNPACKED: &str = "half unpacked";

/// An empty cache, and stand-ins for apt that deliver one tiny package and use no network.
struct Machine(TempDir);

impl Machine {
    fn new() -> Machine {
        let machine = Machine(tempfile::tempdir_in("/tmp").unwrap());
        machine.script("package/usr/bin/hipcc", "echo unpacked");
        let control =
            "Package: hipcc\nVersion: 1.0\nArchitecture: all\nMaintainer: none\nDescription: none\n";
        fs::create_dir(machine.path("package/DEBIAN")).unwrap();
        fs::write(machine.path("package/DEBIAN/control"), control).unwrap();
        run(Command::new("dpkg-deb").args(["--build", "package", "hipcc.deb"]).current_dir(&machine.0))
            .success();

        machine.script("bin/apt-cache", "echo 'Package: hipcc'; echo 'Version: 1'");
        machine.script(
            "bin/apt-get",
            r#"case $* in *--download-only*)
                echo "$*" >>downloads
                cp hipcc.deb "$XDG_CACHE_HOME/wavebreak/downloads/archives"
                exit "${DOWNLOAD_STATUS:-0}"
            esac"#,
        );
        // Holds the set-up there for as long as its input is open.
        let pause =
            format!(r#"/usr/bin/dpkg-deb "$@"; [ "$1" != --show ] || {{ echo {HALF_UNPACKED} >&2; cat; }}"#);
        machine.script("bin/dpkg-deb", &pause);
        // Another user may not be able to reach the checkout.
        fs::copy(WITH_ROCM, machine.path("with-rocm")).unwrap();
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Another process writes it: a file that this one had open could still be open in a child
    /// that another test has just forked, and then could not be run.
    fn script(&self, name: &str, body: &str) {
        let write = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""#;
        run(Command::new("sh").args(["-c", write, "sh", name, body]).current_dir(&self.0)).success();
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("XDG_CACHE_HOME", self.path("cache")).env("WAVEBREAK_DEBIAN_MIRROR", "file:/nowhere");
        command.env("ROCM_PATH", "").env_remove("WAVEBREAK_ROCM_TREE");
        command
    }

    fn with_rocm(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("bash");
        command.arg("with-rocm").args(arguments);
        command
    }

    fn downloads(&self) -> usize {
        fs::read_to_string(self.path("downloads")).map_or(0, |log| log.lines().count())
    }

    /// Starts `with-rocm hipcc`, and returns once it has said `text`.
    fn start_until(&self, text: &'static str) -> Child {
        let mut command = self.with_rocm(&["hipcc"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            lines.filter(|line| line.contains(text)).try_for_each(|line| sender.send(line))
        });
        receiver.recv_timeout(DEADLINE).unwrap_or_else(|_| panic!("with-rocm never said {text:?}"));
        child
    }
}
