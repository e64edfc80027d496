//! Core files from the kernel, from the ROCm runtime and from `gcore`, opened where there is no GPU.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use regex::Regex;
use tempfile::TempDir;

use super::{Job, program};
use crate::support::debugger::{Debugger, WAVEBREAK, assert_in_order, normalise};
use crate::support::gpu::Gpu;
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;
use crate::support::terminal::Terminal;

/// What `job.hip` leaves behind when it dies with no debugger.
struct Remains {
    directory: TempDir,
    program: Program,
}

impl Remains {
    fn of(mode: &str) -> Remains {
        let pattern = fs::read_to_string("/proc/sys/kernel/core_pattern").unwrap();
        assert!(
            !pattern.contains(['|', '/', '@']),
            "this test needs kernel.core_pattern to name a file in the working directory; it is {pattern}"
        );
        let gpu = Gpu::kind("gfx90a");
        let remains = Remains { directory: tempfile::tempdir().unwrap(), program: program(&gpu) };
        fs::copy(&remains.program.path, remains.path("job")).unwrap();
        // As with a real driver, the kernel is to leave the GPU's memory out.
        let script =
            format!("ulimit -c unlimited && echo 0x31 >/proc/self/coredump_filter && exec ./job {mode}");
        let output =
            run(gpu.command("sh").args(["-c", &script]).current_dir(remains.directory.path())).output;
        for entry in fs::read_dir(remains.directory.path()).unwrap().flatten().collect::<Vec<_>>() {
            match entry.file_name().to_str().unwrap() {
                "job" => {}
                name if name.starts_with("gpucore.") || name.ends_with(".gpu") => {
                    fs::rename(entry.path(), remains.path("gpucore")).unwrap()
                }
                _ => fs::rename(entry.path(), remains.path("core")).unwrap(),
            }
        }
        assert!(remains.path("core").exists(), "the kernel wrote no core; the output was:\n{output}");
        remains
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn open(&self, files: &str, commands: &str) -> String {
        look_at(self.directory.path(), files, commands)
    }

    fn place(&self, mark: &str) -> String {
        format!("job.hip:{}", self.program.line(mark))
    }
}

/// With AMD's debug library, but with no GPU and no simulator.
fn look_at(directory: &Path, files: &str, commands: &str) -> String {
    let mut command = with_rocm(WAVEBREAK);
    command.current_dir(directory).args(["--batch", "-nx"]).args(files.split(' '));
    let finished = run(command.args(commands.split("; ").flat_map(|command| ["-ex", command])));
    assert!(matches!(finished.status.code(), Some(0 | 1)), "{finished:?}");
    finished.output
}

/// As the runtime of ROCm 7.2 writes its core: the memory follows the note at once, whatever the headers say.
fn without_padding(mut core: Vec<u8>) -> Vec<u8> {
    const NOTE_OFFSET: usize = 64 + 8;
    const NOTE_SIZE: usize = 64 + 32;
    const MEMORY_OFFSET: usize = NOTE_OFFSET + 56;
    let word = |at: usize| u64::from_le_bytes(*core[at..].first_chunk().unwrap()) as usize;
    let (note_end, memory) = (word(NOTE_OFFSET) + word(NOTE_SIZE), word(MEMORY_OFFSET));
    assert!(note_end < memory);
    core[note_end..].rotate_left(memory - note_end);
    core
}

#[test]
fn the_cores_of_a_gpu_fault_open_together_apart_and_damaged() {
    let remains = Remains::of("fault");
    let (fault, host) = (remains.place("fault"), remains.place("await_fault"));
    let look = "print item; lane 5; print tripled; print values[7]; thread 1; bt; print answer";
    let signal = "Program terminated with signal SIGSEGV";
    for files in ["job core gpucore", "gpucore core"] {
        let output = remains.open(files, look);
        assert_in_order(
            &output,
            &["`./job fault'", signal, "(1,0,0)[5,0,0]", &fault, "= 133", "= 399", "= 21", &host, "= 42"],
        );
        assert!(!output.contains("No symbols") && !output.contains("missing"), "{output}");
    }

    let output = remains.open("job core gpucore", "fault; waves; multi-watch tripled; hang");
    assert_in_order(
        &output,
        &[
            "work-item 133",
            "0x0 is not mapped",
            "SIGSEGV in fault",
            "399 at (133,0,0)",
            "a core file cannot run",
        ],
    );

    let output = remains.open("job core", look);
    assert_in_order(&output, &["This core has no waves", "terminated with signal SIGABRT", &host, "= 42"]);
    let output = remains.open("job gpucore", look);
    assert_in_order(&output, &["name the kernel's core as well", signal, &fault, "= 133", "= 399", "= 21"]);

    fs::write(remains.path("unpadded"), without_padding(fs::read(remains.path("gpucore")).unwrap())).unwrap();
    assert_in_order(&remains.open("job core unpadded", look), &[signal, &fault, "= 133", "= 399", "= 21"]);

    let output = remains.open(
        "job core gpucore",
        "continue; next; print item = 1; print $pc = 0; thread 1; call may_end(); kill",
    );
    assert_eq!(output.matches("A core file cannot be run or changed").count(), 6, "{output}");

    let mut debugger = with_rocm(WAVEBREAK);
    let terminal = Terminal::start(
        debugger.current_dir(remains.directory.path()).args(["job", "core", "gpucore"]),
        160,
        50,
    );
    ["*nowhere = tripled", "tripled", "399", "core, SIGSEGV"]
        .into_iter()
        .for_each(|text| drop(terminal.wait_for(text)));
    drop(terminal);

    // The program has moved, and another build has taken its place.
    fs::rename(remains.path("job"), remains.path("moved")).unwrap();
    fs::copy(Gpu::kind("gfx90a").build("saxpy.hip", "-O0").path, remains.path("job")).unwrap();
    assert_in_order(&remains.open("moved core gpucore", look), &[signal, &fault, "= 133", &host]);
    let output = remains.open("job core gpucore", "bt; info threads; thread 1; bt");
    assert_in_order(&output, &["job is another build than the core's", signal, "AMDGPU Wave", "libamdhip64"]);
    assert!(!output.contains("saxpy"), "{output}");

    fs::create_dir(remains.path("copies")).unwrap();
    fs::hard_link(remains.path("moved"), remains.path("copies/job")).unwrap();
    let searching = "set solib-search-path copies; core-file core gpucore; print item";
    assert_in_order(&remains.open("job", searching), &["using", "copies/job", signal, "= 133"]);

    let cut =
        |name, length| File::options().write(true).open(remains.path(name)).unwrap().set_len(length).unwrap();
    cut("core", remains.path("core").metadata().unwrap().len() / 2);
    let output = remains.open("moved core gpucore", look);
    assert_in_order(&output, &["core is cut short", signal, &fault, "= 133", "= 42"]);
    cut("gpucore", 1 << 16);
    let output = remains.open("moved core gpucore", "info threads");
    assert_in_order(&output, &["gpucore is cut short", "of the queues are missing", "SIGABRT", "LWP"]);
    cut("core", 100);
    assert_eq!(remains.open("moved core", "echo"), "core is cut short before its first thread or wave.\n");
}

#[test]
fn the_kernels_core_of_a_crash_on_the_host_shows_where() {
    let remains = Remains::of("crash");
    let output = remains.open("job core", "print mode; info sharedlibrary libc.so");
    assert_in_order(&output, &["signal SIGSEGV", &remains.place("crash"), "= \"crash\"", "libc.so.6"]);
}

#[test]
fn gcore_writes_what_the_live_job_showed_and_gdb_opens_it() {
    let mut job = Job::start(&Gpu::kind("gfx90a").with(&["--gpus", "2"]), "hang");
    let look = "echo <<\\n; thread apply all -q bt; stacks; thread 9; up; print item; x/4i $pc; info registers; echo >>\\n";
    let (poll, spin) = (job.place("poll"), job.place("spin"));
    let live =
        job.attach(&format!("break {poll}; continue; break {spin}; continue; {look}; gcore saved")).success();
    job.finish();

    let saved = job.node.directory().join("saved").metadata().unwrap();
    assert_eq!(saved.permissions().mode() & 0o777, 0o600);
    assert!(saved.blocks() * 512 < saved.len() / 4, "{saved:?}");
    // The debug library numbers dispatches and waves afresh.
    let ids = Regex::new(r"Lane [\d:]+").unwrap();
    let shown = |output: &str| {
        ids.replace_all(&output[output.find("<<\n").unwrap()..output.find(">>\n").unwrap()], "Lane")
            .into_owned()
    };
    let recorded = look_at(job.node.directory(), "job saved", look);
    assert!(shown(&live).contains(&spin), "{live}");
    shown(&recorded).lines().zip(shown(&live).lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs));

    let mut gdb = with_rocm("gdb");
    gdb.current_dir(job.node.directory()).args(["-batch", "-nx", "job", "saved"]);
    let output = run(gdb.args(["-ex", "thread apply all bt", "-ex", "print answer"])).success();
    assert_in_order(&output, &["`./job hang'", "libhsa-runtime64", "main (", "$1 = 42"]);
}

#[test]
fn a_gcore_that_fails_leaves_the_old_file_and_nothing_else() {
    let program = Program::build("gcc", "commands.c", &["-g", "-O0", "-pthread"]);
    let mut debugger = Debugger::on(&program);
    let directory = debugger.directory().to_owned();
    fs::write(directory.join("saved"), "earlier").unwrap();
    let commands = "start; shell prlimit --pid $PPID --fsize=50000; gcore saved; gcore .; gcore absent/saved; core-file saved";
    let output = normalise(&debugger.run(commands).output);
    assert_in_order(
        &output,
        &[
            "Cannot write saved: File too large.",
            "Cannot write .: it is not a regular file",
            "Cannot write absent/saved: No such file or directory.",
            "saved is not a core file.",
        ],
    );
    assert_eq!(fs::read_to_string(directory.join("saved")).unwrap(), "earlier");
    assert_eq!(fs::read_dir(directory).unwrap().count(), 1);
}
