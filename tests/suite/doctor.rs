//! `wavebreak doctor`, and its findings where a user meets them.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Deserialize;
use wavebreak_api::Severity::{Blocker, Ok, Warning};
use wavebreak_api::{Check, Finding, Severity};
use wavebreak_engine::diagnosis::{Model, RECIPES, RUNTIME_FILE, Recipe};

use crate::support::debugger::{Debugger, WAVEBREAK, assert_in_order};
use crate::support::gpu::{ARCHITECTURES, Gpu};
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

const HIPCC: &str = "compile and link with `hipcc --offload-arch=gfx90a -g -O0`";

#[derive(Debug, Deserialize)]
struct Report {
    ok: bool,
    machine: Vec<Finding>,
    program: Vec<Finding>,
}

impl Report {
    /// `doctor` is a command line up to its flags.
    #[track_caller]
    fn from(doctor: &mut Command) -> Report {
        let finished = run(doctor.arg("--json"));
        let report: Report = serde_json::from_str(&finished.output).expect(&finished.output);
        assert_eq!(finished.status.code(), Some(if report.ok { 0 } else { 1 }), "{report:#?}");
        assert!(report.all().all(|finding| finding.fix.is_some() == (finding.severity != Ok)), "{report:#?}");
        report
    }

    fn on(architecture: &str, program: &Program) -> Report {
        Report::from(Gpu::simulated(architecture).command(WAVEBREAK).arg("doctor").arg(&program.path))
    }

    fn all(&self) -> impl Iterator<Item = &Finding> {
        self.machine.iter().chain(&self.program)
    }

    #[track_caller]
    fn has(&self, check: Check, severity: Severity, words: &str) -> &Finding {
        let is_it =
            |it: &&Finding| (it.check, it.severity) == (check, severity) && it.to_string().contains(words);
        self.all().find(is_it).unwrap_or_else(|| panic!("no {severity:?} with {words:?} in {self:#?}"))
    }
}

fn saxpy(flags: &[&str]) -> Program {
    Program::build("hipcc", "saxpy.hip", &[&["--offload-arch=gfx90a"], flags].concat())
}

fn by_recipe(compiler: &str, model: Model, source: &str) -> Program {
    let flags = Recipe::find(compiler, model).unwrap().flags("gfx90a");
    Program::build(compiler, source, &flags.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Asserts that a session gives the doctor's finding, in one line and only once.
#[track_caller]
fn assert_meets(mut debugger: Debugger, commands: &str, finding: &Finding) {
    let output = debugger.run(commands).output;
    assert_eq!(output.matches(&format!("warning: {finding}.\n")).count(), 1, "{finding} in\n{output}");
}

/// The tests of offloaded regions build by the manual's table, and so by these flags too.
#[test]
fn the_manual_gives_the_flags_that_the_doctor_does() {
    let rows =
        include_str!("../../docs/reference/compiling.md").lines().filter_map(|line| line.strip_prefix("| "));
    let rows: Vec<Vec<_>> =
        rows.map(|row| row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect()).collect();
    let in_manual: BTreeSet<_> =
        rows.iter().filter_map(|row| row.get(2).copied()).filter(|it| it.starts_with('-')).collect();
    assert_eq!(in_manual, RECIPES.iter().map(|recipe| recipe.template).collect());

    let for_gcc: Vec<_> = rows.iter().filter(|row| row[0].starts_with("gfx")).collect();
    assert_eq!(for_gcc.len(), ARCHITECTURES.len());
    for row in for_gcc {
        let flags = Recipe::find("gcc", Model::OpenMp).unwrap().flags(row[0]);
        assert!(flags.contains(&format!("-foffload-options=-march={}", row[1])), "{row:?} against {flags:?}");
    }
}

#[test]
fn a_sound_machine_and_program_pass_every_check() {
    let program = by_recipe("hipcc", Model::Hip, "saxpy.hip");
    let mut doctor = with_rocm("sh");
    doctor.args(["-c", "ulimit -Sc 0; exec \"$@\"", "sh", WAVEBREAK, "--sim", "doctor"]).arg(&program.path);
    assert_in_order(
        &run(&mut doctor).success(),
        &[
            "This machine, with a simulated gfx90a\n  ok       driver         amdgpu",
            "has interface 1.14\n  ok       permissions",
            "container",
            "ptrace",
            "ok       debug library  ",
            "ok       runtime        the debug library works with /",
            "ok       GPU            gfx90a can be debugged\n",
            "warning  cores          a crash leaves no core\n                          fix: ",
            "ulimit -c unlimited",
            "ok       compiler       Debian clang version 21",
            "with HIP\n  ok       architectures  the program has code for gfx90a, which runs here\n",
            "ok       host code      the host code has lines and variables, and is not optimised\n",
            "ok       device code    the device code has lines and variables, and is not optimised\n",
            "\nNothing blocks debugging.\n",
        ],
    );
}

#[test]
fn each_recipe_gives_device_code_that_passes_and_is_the_advice_for_another_gpu() {
    for (compiler, model, source) in [
        ("clang", Model::OpenMp, "offload/sweep.c"),
        ("flang", Model::OpenMp, "offload/sweep.f90"),
        ("g++", Model::OpenMp, "offload/sweep.cpp"),
        ("gfortran", Model::OpenAcc, "offload/sweep.f90"),
    ] {
        let report = Report::on("gfx942", &by_recipe(compiler, model, source));
        report.has(Check::Compiler, Ok, model.name());
        report.has(Check::HostCode, Ok, "has lines and variables");
        report.has(Check::DeviceCode, Ok, "has lines and variables");
        let flags = Recipe::find(compiler, model).unwrap().flags("gfx942").join(" ");
        let advice = format!(
            "for gfx90a, but none for this machine's gfx942; compile and link with `{compiler} {flags}`"
        );
        report.has(Check::Architectures, Blocker, &advice);
    }
}

#[test]
fn a_program_for_another_gpu_is_named_when_it_runs() {
    let program = saxpy(&["-g", "-O0"]);
    let report = Report::on("gfx1100", &program);
    let finding = report.has(Check::Architectures, Blocker, "`hipcc --offload-arch=gfx1100 -g -O0`");
    assert_meets(Debugger::on_gpu(&Gpu::simulated("gfx1100"), &program), "starti; starti", finding);
}

#[test]
fn a_kernel_without_lines_is_named_at_a_stop_a_line_a_step_and_a_variable() {
    let program = saxpy(&["-O0"]);
    let report = Report::on("gfx90a", &program);
    report.has(Check::HostCode, Warning, "no lines");
    let finding = report.has(Check::DeviceCode, Blocker, &format!("has no lines and no variables; {HIPCC}"));
    let mut attended = Debugger::on_gpu(&Gpu::simulated("gfx90a"), &program);
    let output = run(attended.command().args(["-ex", "break saxpy", "-ex", "run"])).output;
    assert_in_order(&output, &[&finding.to_string(), "hit Breakpoint 1"]);
    for commands in ["break saxpy.hip:15", "break saxpy; run; next", "break saxpy; run; print i; print i"] {
        assert_meets(Debugger::on_gpu(&Gpu::simulated("gfx90a"), &program), commands, finding);
    }
}

#[test]
fn a_missing_variable_is_put_down_to_the_flags() {
    for (flags, words, commands) in [
        (["-gline-tables-only", "-O0"], "has lines but no variables", "info locals"),
        (["-g", "-O2"], "is optimised", "print nothing"),
    ] {
        let program = saxpy(&flags);
        let report = Report::on("gfx90a", &program);
        assert!(report.ok, "{report:#?}");
        report.has(Check::HostCode, Warning, words);
        let finding = report.has(Check::DeviceCode, Warning, words);
        assert_eq!(finding.fix.as_deref(), Some(HIPCC));
        let debugger = Debugger::on_gpu(&Gpu::simulated("gfx90a"), &program);
        assert_meets(debugger, &format!("break saxpy; run; {commands}"), finding);
    }
}

#[test]
fn regions_that_were_not_compiled_for_a_gpu_block() {
    let program = Program::build("gcc", "offload/sweep.c", &["-fopenmp", "-foffload=disable", "-g", "-O2"]);
    let report = Report::on("gfx90a", &program);
    report.has(
        Check::Architectures,
        Blocker,
        "they run on the host; compile and link with `gcc -fopenmp -foffload=",
    );
    report.has(Check::HostCode, Warning, "is optimised");
}

#[test]
fn a_cuda_program_is_recognised_and_its_host_side_debugged() {
    let cuda = ["-nocudainc", "-nocudalib", "--cuda-gpu-arch=sm_70", "-g"];
    let ptx = Program::build("clang++", "nvidia.cu", &[&cuda[..], &["--cuda-device-only", "-S"]].concat());
    let embedding =
        ["--cuda-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", ptx.path.to_str().unwrap()];
    let program = Program::build("clang++", "nvidia.cu", &[&cuda[..], &embedding].concat());

    let report = Report::on("gfx90a", &program);
    let finding =
        report.has(Check::Architectures, Blocker, "NVIDIA GPUs, so only its host side can be debugged");
    assert_meets(Debugger::on_gpu(&Gpu::simulated("gfx90a"), &program), "start", finding);
    assert_in_order(
        &Debugger::on(&program).run("break @launch; run; print answer").output,
        &["NVIDIA", "$1 = 42"],
    );
}

#[test]
fn what_a_gpu_needs_blocks_only_a_program_that_uses_one() {
    let doctor = |program: Option<&Path>| {
        Report::from(Command::new(WAVEBREAK).args(["doctor", "--dbgapi", "/no/library"]).args(program))
    };
    let bare = doctor(None);
    bare.has(Check::DebugLibrary, Blocker, "/no/library");
    if !Path::new("/dev/kfd").exists() {
        bare.has(Check::Driver, Blocker, "/dev/kfd");
        bare.has(Check::Gpu, Blocker, "wavebreak --sim PROGRAM");
    }
    let host_only = doctor(Some(&by_recipe("flang", Model::Host, "fortran/values.f90").path));
    host_only.has(Check::DebugLibrary, Warning, "/no/library");
    assert!(host_only.ok, "{host_only:#?}");
    assert!(!doctor(Some(&saxpy(&["-g", "-O0"]).path)).ok);
    doctor(Some(Path::new("/no/program"))).has(Check::File, Blocker, "No such file");
}

#[test]
fn a_runtime_that_the_debug_library_does_not_know_blocks() {
    let runtime = Program::build("gcc", "future_runtime.c", &["-shared", "-fPIC"]);
    let directory = tempfile::tempdir().unwrap();
    std::fs::copy(&runtime.path, directory.path().join(RUNTIME_FILE)).unwrap();
    let mut doctor = Gpu::simulated("gfx90a").command("env");
    doctor.arg(format!("LD_LIBRARY_PATH={}", directory.path().display())).args([WAVEBREAK, "doctor"]);
    Report::from(&mut doctor).has(Check::Runtime, Blocker, "r_version 99");
}

#[test]
fn a_refused_attach_says_why_and_the_way_out() {
    let mut job = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let pid = job.id().to_string();
    let output = run(Command::new("unshare").args(["--user", WAVEBREAK, "--batch", "-p", &pid])).output;
    drop(job.stdin.take());
    job.wait().unwrap();
    let line =
        "it is in another user namespace, or has rights that you lack; start wavebreak where the job runs";
    assert!(output.starts_with(&format!("Cannot attach to process {pid}: {line}")), "{output}");
}
