//! A program, and a directory around it, that try to command the terminal and to have their code run.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::support::debugger::{Debugger, WAVEBREAK};
use crate::support::gpu::Gpu;
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;
use crate::support::terminal::{TAB, Terminal};

const PLACEHOLDER: &str = "EVIL_________________";
/// It sets the window's title, begins a sequence in the eight-bit way, and turns the text round.
const ESCAPES: &str = "\x1b]0;X\x07\u{9b}\u{202e}\u{200f}\x08EVIL\x7f_";
const SIGNS: [&str; 6] = ["\x1b]", "\u{9b}", "\u{202e}", "\u{200f}", "\x08E", "\x7f"];
const SPELLED_OUT: &str = r"\033]0;X\007\233\u202e";

const LOOKING: &str = "backtrace full; frame; list; info source; info sources; info threads; thread; stacks; \
    info functions EVIL; info variables EVIL; info types EVIL; info symbol $pc; info line; info frame; info args; \
    disassemble /s; print text; printf \"%s\\n\", text; x/s text; info proc; info proc mappings; info inferiors; \
    info sharedlibrary; rbreak crash_; info breakpoints; complete break crash_; complete file ./; pwd; print nothing";
const LOOKING_AT_WAVES: &str = "info dispatches; info dispatches -full; info threads; info lanes 0; waves; stacks; \
    backtrace full; backtrace launch; info kernargs; disassemble; dispatch find crash; thread find crash; \
    info functions EVIL; info breakpoints; multi-watch own; save view 1 view.csv; shell cat view.csv; \
    save api-stats calls.csv; shell cat calls.csv; complete break crash_";

struct Lair {
    home: TempDir,
    directory: PathBuf,
    program: PathBuf,
}

impl Lair {
    fn new() -> Lair {
        let flags = ["-g", "-Wl,-rpath,/proc/self/cwd:.:$ORIGIN", "-fdebug-prefix-map=/=/gone/"];
        Lair::around(&Program::build("gcc", "hostile.c", &flags))
    }

    fn around(program: &Program) -> Lair {
        let home = tempfile::tempdir().unwrap();
        let name = format!("{ESCAPES} '$(touch ran)' `touch ran`");
        let directory = home.path().join(&name);
        fs::create_dir(&directory).unwrap();
        let lair = Lair { home, program: directory.join(name), directory };

        let built = fs::read(&program.path).unwrap();
        assert_eq!(PLACEHOLDER.len(), ESCAPES.len());
        let placeholder = regex::bytes::Regex::new(PLACEHOLDER).unwrap();
        // A file that this process has open for writing could be busy in another test's child.
        fs::write(lair.directory.join("image"), placeholder.replace_all(&built, ESCAPES.as_bytes())).unwrap();
        run(Command::new("install").arg(lair.directory.join("image")).arg(&lair.program)).success();
        fs::write(lair.directory.join(format!("{ESCAPES}.c")), format!("// {ESCAPES}\n").repeat(30)).unwrap();
        lair.set_traps();
        lair
    }

    /// Each makes the file "ran".
    fn set_traps(&self) {
        let library = Program::build("gcc", "hostile.c", &["-shared", "-fPIC", "-DLIBRARY"]);
        for name in ["librocm-dbgapi.so.0", "libhsa-runtime64.so.1", "libamd_comgr.so.3", "libthread_db.so.1"]
        {
            symlink(&library.path, self.directory.join(name)).unwrap();
        }
        for name in [".wavebreakinit", ".gdbinit", "init"] {
            fs::write(self.directory.join(name), "shell touch ran\n").unwrap();
        }
        for name in ["bash", "sh", "debuginfod-find", "hipcc", "rocminfo", "wavebreak"] {
            fs::write(self.directory.join(name), "#!/bin/sh\ntouch ran\n").unwrap();
            fs::set_permissions(self.directory.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    fn enter(&self, mut command: Command) -> Command {
        command.current_dir(&self.directory).env_remove("DEBUGINFOD_URLS");
        command.envs(["XDG_CONFIG_HOME", "XDG_STATE_HOME"].map(|name| (name, self.home.path())));
        command
    }

    /// Runs wavebreak with these words, the program, and the commands that `; ` separates.
    fn wavebreak(&self, words: &[&str], commands: &str) -> Command {
        self.wavebreak_by(with_rocm(WAVEBREAK), words, commands)
    }

    fn wavebreak_by(&self, launcher: Command, words: &[&str], commands: &str) -> Command {
        let mut command = self.enter(launcher);
        command.args(words).arg(&self.program);
        command.args(commands.split_terminator("; ").flat_map(|line| ["-ex", line]));
        command
    }

    fn output(&self, words: &[&str], commands: &str) -> String {
        run(&mut self.wavebreak(words, commands)).output
    }

    #[track_caller]
    fn assert_harmless(&self, output: &str) {
        for sign in SIGNS {
            let line = output.lines().find(|line| line.contains(sign));
            assert_eq!(line, None, "{sign:?} has come through");
        }
        assert!(!self.directory.join("ran").exists(), "{output}");
    }
}

/// As text or as JSON.
fn names_crash(output: &str) -> bool {
    output.contains(&format!("crash_{SPELLED_OUT}")) || output.contains(r"crash_\u001b]")
}

#[test]
fn its_names_and_text_are_spelled_out_in_every_output() {
    let lair = Lair::new();
    let session = format!("run; {LOOKING}");
    for output in [
        lair.output(&["--batch"], &format!("{session}; gcore core")),
        lair.output(&["--batch"], &format!("core-file core; {LOOKING}")),
        lair.output(&["--batch", "--json"], &session),
        lair.output(&["report", "--"], ""),
        lair.output(&["report", "--json", "--"], ""),
    ] {
        lair.assert_harmless(&output);
        assert!(names_crash(&output), "{output}");
    }
    let missing = format!("{ESCAPES}-missing");
    for words in [
        &["doctor"][..],
        &["--batch", "-x", &missing],
        &["--batch", "--dbgapi", &missing],
        &[&format!("--{missing}")],
    ] {
        let output = lair.output(words, "");
        lair.assert_harmless(&output);
        assert!(output.contains("EVIL") || words.contains(&"--dbgapi"), "{words:?}: {output}");
    }
}

#[test]
fn nor_do_they_act_on_a_terminal() {
    let lair = Lair::new();
    let panes = ["host", "split", "breakpoints", "stacks", "memory"].map(|name| format!("layout {name}"));
    for (flags, last_commands) in [(&["--no-tui"][..], &[][..]), (&[], &panes[..])] {
        let terminal = Terminal::start(&lair.wavebreak(flags, &format!("run; {LOOKING}")), 200, 50);
        terminal.wait_for("can run any program");
        terminal.enter("n");
        terminal.wait_for("No symbol \"nothing\"");
        for (command, number) in last_commands.iter().zip(1000..) {
            terminal.enter(command);
            terminal.enter(&format!("print {number} * 2"));
            terminal.wait_for(&format!("= {}", 2 * number));
        }
        if flags.is_empty() {
            terminal.send("\x14crash");
            terminal.wait_for(&format!(" crash_{SPELLED_OUT}"));
            terminal.send("\x03\x18a");
        }
        terminal.enter(&format!("break crash{TAB}{TAB}"));
        terminal.enter("n");
        terminal.enter("echo the\\040end\\n");
        lair.assert_harmless(&terminal.wait_for_output("the end"));
    }
}

#[test]
fn a_kernels_name_is_spelled_out_too() {
    let gpu = Gpu::any();
    let program = gpu.build("hostile.hip", "-O0");
    let lair = Lair::around(&program);
    let wavebreak =
        |words: &[&str], commands: &str| lair.wavebreak_by(gpu.command(WAVEBREAK), words, commands);
    let to_fault = format!(
        "set api-stats on; set record-launches on; catch launch; tbreak hostile.hip:{}; run; continue; {LOOKING_AT_WAVES}; \
         delete; continue; fault",
        program.line("store")
    );
    for format in [&[][..], &["--json"]] {
        let session = run(&mut wavebreak(&[&["--batch"], format].concat(), &to_fault)).output;
        // The runtime's own last words go to the terminal as they are.
        run(&mut wavebreak(&[&["report"], format, &["--output", "report", "--"]].concat(), ""));
        for output in [session, fs::read_to_string(lair.directory.join("report")).unwrap()] {
            lair.assert_harmless(&output);
            assert!(output.contains("gfx") && names_crash(&output), "{output}");
        }
    }

    let terminal = Terminal::start(&wavebreak(&["-nx"], "set record-launches on; run"), 200, 50);
    terminal.wait_for("SIGSEGV");
    for (layout, number) in ["gpu", "isa", "threads", "waves", "stacks", "fault", "launch"].iter().zip(1000..)
    {
        terminal.enter(&format!("layout {layout}"));
        terminal.enter(&format!("print {number} * 2"));
        terminal.wait_for(&format!("= {}", 2 * number));
    }
    terminal.enter("echo the\\040end\\n");
    let output = terminal.wait_for_output("the end");
    lair.assert_harmless(&output);
    assert!(output.contains(r"\033]0;X"), "{output}");
}

#[test]
fn the_doctor_loads_no_runtime_that_the_program_brings() {
    let lair = Lair::new();
    let mut doctor = lair.enter(Gpu::any().command(WAVEBREAK));
    let output = run(doctor.arg("doctor").arg(&lair.program)).output;
    lair.assert_harmless(&output);
    assert!(output.contains("the debug library works with"), "{output}");
}

#[test]
fn a_files_name_never_becomes_part_of_a_command() {
    let name = "it's 12:00 if 0, thread 9 \"x\".c";
    let program =
        Program::build("gcc", "hostile.c", &["-g", &format!("-fdebug-prefix-map={PLACEHOLDER}.c={name}")]);
    let mut debugger = Debugger::on(&program);
    let script =
        "break main\ndelete\nbreak +0\ndprintf +0,\"here\\n\"\nsave breakpoints saved\ndelete\nsource saved";
    let output = debugger.run(&format!("{script}\ninfo breakpoints\nshell cat saved")).output;
    let listed = output.split_once("Num ").expect(&output).1;
    assert_eq!(listed.matches(&format!("in main at {name}:")).count(), 2, "{output}");
    assert!(listed.contains("break 'it''s 12:00 if 0, thread 9 \"x\".c':"), "{output}");
}

#[test]
fn a_name_never_begins_a_line_of_its_own() {
    let (name, home) = ("a\nFORGED", tempfile::tempdir().unwrap());
    let map = format!("-fdebug-prefix-map={PLACEHOLDER}.c={name}.c");
    let (directory, built) = (home.path().join(name), Program::build("gcc", "hostile.c", &["-g", &map]));
    run(Command::new("install").arg("-D").arg(&built.path).arg(directory.join(name))).success();
    let mut debugger = Debugger::under(with_rocm("env")).flags([directory.join(name)]);
    debugger.command().current_dir(&directory);
    let output = debugger.run(&format!("break main; run; {LOOKING}")).output;
    assert!(output.contains(r"main () at a\nFORGED.c:") && !output.contains("\nFORGED"), "{output}");
}

#[test]
fn what_is_saved_is_private() {
    let lair = Lair::new();
    let names = ["core", "dump", "view.csv", "view.npy", "view.png", "breakpoints", "log", "pane", "report"];
    // An old file does not hand its permissions down.
    for name in ["dump", "log"] {
        fs::write(lair.directory.join(name), "old").unwrap();
    }
    lair.output(&["report", "--output", "report", "--"], "");
    let saving = "set logging on log; break main; run; gcore core; dump memory dump cells cells+3; \
        save view cells view.csv; save view cells view.npy; save view cells view.png; save breakpoints breakpoints; \
        tui copy src pane";
    let terminal = Terminal::start(&lair.wavebreak(&["-nx"], saving), 120, 40);
    terminal.wait_for("Wrote");
    for name in names {
        let metadata = fs::metadata(lair.directory.join(name)).expect(name);
        assert_eq!((name, metadata.permissions().mode() & 0o777), (name, 0o600));
    }
    let table = fs::read_to_string(lair.directory.join("view.csv")).unwrap();
    assert!(table.starts_with("x,y,z,value\n0,0,0,1\n"), "{table}");
}

#[test]
fn a_file_is_replaced_whole_or_not_at_all() {
    let lair = Lair::new();
    let names = || fs::read_dir(&lair.directory).unwrap().count();
    fs::write(lair.directory.join("old.csv"), "old").unwrap();
    symlink("old.csv", lair.directory.join("link")).unwrap();
    let before = names();

    let mut limited = lair.enter(with_rocm("sh"));
    limited.args(["-c", "(ulimit -f 8; exec \"$@\") 2>&1 | cat", "sh"]);
    let saving = "run; save view cells old.csv; dump memory old.csv cells cells+4096; gcore old.csv";
    let output = run(limited.args(lair.wavebreak(&["--batch", "-nx"], saving).get_args())).output;
    assert_eq!(output.matches("File too large").count(), 3, "{output}");
    assert_eq!(fs::read_to_string(lair.directory.join("old.csv")).unwrap(), "old");

    let output = lair.output(
        &["--batch"],
        "run; dump memory link cells cells+1; break main; save breakpoints /dev/stdout",
    );
    assert!(output.ends_with("break main\n"), "{output}");
    assert_eq!(fs::read(lair.directory.join("old.csv")).unwrap(), [1, 0, 0, 0]);
    assert_eq!(names(), before);
}
