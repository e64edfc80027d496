//! AMD's debug library fails, or does not know a GPU: the program and host debugging go on.

use crate::support::debugger::{WAVEBREAK, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::process::{Finished, run};
use crate::support::program::Program;

const RIGHT_RESULT: &str = "y[255]=511 wrong=0";
const ENDED: &str = "GPU debugging has ended for this run; host debugging goes on.";

/// Debugs saxpy.hip, with one breakpoint in its kernel and one after it. `variables` are faulty_library.c's.
fn session(gpu: &Gpu, variables: &[&str], flags: &[&str], commands: &str) -> String {
    let (program, go_between) =
        (gpu.build("saxpy.hip", "-O0"), Program::build("gcc", "faulty_library.c", &["-shared", "-fPIC"]));
    let breakpoints = ["call", "check"].map(|mark| format!("tbreak saxpy.hip:{}", program.line(mark)));
    let commands = breakpoints.iter().map(String::as_str).chain(commands.split("; "));
    let mut debugger = gpu.command("env");
    debugger.arg(format!("LD_PRELOAD={}", go_between.path.display())).args(variables);
    debugger.args([WAVEBREAK, "-nx", "--batch"]).args(flags).arg(&program.path);
    let Finished { status, output } = run(debugger.args(commands.flat_map(|command| ["-ex", command])));
    assert!(matches!(status.code(), Some(0 | 1)), "{variables:?}: {status}\n{output}");
    output
}

#[test]
fn a_fatal_status_costs_only_the_view_of_the_gpu() {
    // While the runtime starts, as a stop is taken in, before a wave is back at its instruction, and in a request.
    for (function, call) in
        [("event_processed", 1), ("event_get_info", 3), ("write_register", 1), ("disassemble", 1)]
    {
        let variables = [format!("FAIL_FUNCTION={function}"), format!("FAIL_AT={call}")];
        let commands = "run; x/i $pc; continue; print n; continue";
        let output = session(&Gpu::kind("gfx90a"), &variables.each_ref().map(String::as_str), &[], commands);
        assert_in_order(&output, &["AMD's debug library failed", ENDED, "main ()", "= 256", RIGHT_RESULT]);
        assert_eq!(output.matches(ENDED).count(), 1, "{output}");
    }
}

#[test]
fn a_crash_costs_only_the_view_of_the_gpu() {
    for (manner, signal, function) in [
        ("abort", "SIGABRT", "event_processed"),
        ("fault", "SIGSEGV", "disassemble"),
        ("overflow", "SIGSEGV", "write_register"),
    ] {
        let variables =
            ["FAIL_AT=1".into(), format!("FAIL_BY={manner}"), format!("FAIL_FUNCTION={function}")];
        let commands = "run; x/i $pc; continue; print n; continue; tbreak saxpy; run";
        let output = session(&Gpu::kind("gfx90a"), &variables.each_ref().map(String::as_str), &[], commands);
        let crash = format!("AMD's debug library failed: it crashed with {signal}");
        assert_in_order(&output, &[&crash, ENDED, "main ()", "= 256", RIGHT_RESULT, "with lanes"]);
    }
}

#[test]
fn the_host_can_be_debugged_even_if_the_library_never_answers_again() {
    for manner in [&[][..], &["FAIL_BY=fault"]] {
        let variables = [&["FAIL_FUNCTION=disassemble", "FAIL_AT=1", "FAIL_FOREVER=1"], manner].concat();
        let commands = "run; x/i $pc; thread 1; frame function main; print n";
        let output = session(&Gpu::kind("gfx90a"), &variables, &[], commands);
        assert_in_order(&output, &[ENDED, "main ()", "= 256"]);
    }
}

#[test]
fn a_missing_or_wrong_library_gives_one_warning() {
    let other = Program::build("gcc", "faulty_library.c", &["-shared", "-fPIC"]).path;
    for library in ["/missing/librocm-dbgapi.so.0", other.to_str().unwrap()] {
        let output = session(&Gpu::kind("gfx90a"), &[], &["--dbgapi", library], "run; print n; continue");
        assert_in_order(&output, &["No GPU debugging", library, "= 256", RIGHT_RESULT]);
        assert_eq!(output.matches("warning").count(), 1, "{output}");
    }
}

#[test]
fn an_unsupported_gpu_beside_a_supported_one_gives_one_notice() {
    let gpu = Gpu::kind("gfx90a").with(&["--gpus", "2"]);
    let output = session(&gpu, &["ODD_GPU=1"], &[], "run; print a; info agents; continue; continue; run");
    let notice = "The GPU at 0000:04:00.0 (AMD Instinct MI210) cannot be debugged";
    assert_in_order(&output, &[notice, "$1 = 2", " A ", " U ", RIGHT_RESULT, RIGHT_RESULT]);
    assert_eq!(output.matches("warning").count(), 1, "{output}");
}
