//! AMD's debug library fails, or does not know a GPU, or the driver refuses: the program and host debugging go on.

use std::os::unix::process::ExitStatusExt;

use crate::support::debugger::{WAVEBREAK, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::process::{Finished, run};
use crate::support::program::Program;

const RIGHT_RESULT: &str = "y[255]=511 wrong=0";
const ENDED: &str = "GPU debugging has ended for this run; host debugging goes on.";

/// Debugs saxpy.hip, with one breakpoint in its kernel and one after it. `variables` are faulty_library.c's.
fn session(gpu: &Gpu, variables: &[&str], flags: &[&str], commands: &str) -> String {
    let program = gpu.build("saxpy.hip", "-O0");
    let breakpoints = ["call", "check"].map(|mark| format!("tbreak saxpy.hip:{}", program.line(mark)));
    session_on(&program, gpu, variables, flags, &format!("{}; {commands}", breakpoints.join("; ")))
}

fn session_on(program: &Program, gpu: &Gpu, variables: &[&str], flags: &[&str], commands: &str) -> String {
    let Finished { status, output } = debug(program, gpu, variables, flags, commands);
    assert!(matches!(status.code(), Some(0 | 1)), "{variables:?}: {status}\n{output}");
    output
}

fn debug(program: &Program, gpu: &Gpu, variables: &[&str], flags: &[&str], commands: &str) -> Finished {
    let (go_between, commands) =
        (Program::build("gcc", "faulty_library.c", &["-shared", "-fPIC"]), commands.split("; "));
    let mut debugger = gpu.command("env");
    debugger.arg(format!("LD_PRELOAD={}", go_between.path.display())).args(variables);
    debugger.args([WAVEBREAK, "-nx", "--batch"]).args(flags).arg(&program.path);
    run(debugger.args(commands.flat_map(|command| ["-ex", command])))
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
        assert!(!output.contains("<illegal instruction>"), "{output}");
    }
}

#[test]
fn the_stop_after_a_failure_is_blamed_on_no_signal() {
    let output = session(&Gpu::kind("gfx90a"), &["FAIL_FUNCTION=event_processed", "FAIL_AT=1"], &[], "run");
    assert_in_order(&output, &[ENDED, " stopped.\n"]);
    assert!(!output.contains("SIGINT"), "{output}");
}

#[test]
fn a_crash_that_locks_the_allocator_ends_the_debugger_rather_than_hanging_it() {
    let (gpu, variables) = (Gpu::kind("gfx90a"), ["FAIL_FUNCTION=disassemble", "FAIL_AT=1", "FAIL_BY=heap"]);
    let program = gpu.build("saxpy.hip", "-O0");
    let Finished { status, output } = debug(&program, &gpu, &variables, &[], "break saxpy; run; x/i $pc");
    assert_eq!(status.signal(), Some(libc::SIGKILL), "{output}");
    assert!(output.contains("double free"), "{output}");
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
fn the_selection_leaves_a_wave_that_is_lost_at_a_stop() {
    let variables = ["FAIL_FUNCTION=disassemble", "FAIL_AT=1", "FAIL_BY=fault"];
    let output = session(&Gpu::kind("gfx90a"), &variables, &[], "run; x/i $pc; print n");
    assert_in_order(&output, &[ENDED, "[Switching to thread 1 ", "main ()", "= 256"]);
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

#[test]
fn beside_an_unsupported_gpu_only_the_host_is_watched_and_nothing_is_precise() {
    let gpu = Gpu::kind("gfx90a").with(&["--gpus", "2"]);
    let program = gpu.build("watch.hip", "-O0");
    let commands = format!(
        "set amdgpu precise-memory on; watch launches; tbreak {}; run; continue; watch own; continue; delete; continue",
        program.line("own")
    );
    let output = session_on(&program, &gpu, &["ODD_GPU=1"], &[], &commands);
    assert_in_order(
        &output,
        &[
            "New value = -1",
            "Not every watchpoint is in force on the GPU: AMD's debug library before 0.81",
            "\"amdgpu precise-memory\" has no effect",
            "Cannot watch that on the GPU",
            "New value = 1",
            "last=2127",
        ],
    );
    assert!(!output.contains(ENDED), "{output}");
}

#[test]
fn the_runtime_starts_although_the_gpu_has_no_watchpoint_left() {
    let gpu = Gpu::kind("gfx90a");
    let commands = "watch launches; run; continue; delete; continue";
    let output = session_on(&gpu.build("watch.hip", "-O0"), &gpu, &["NO_WATCHPOINTS=1"], &[], commands);
    assert_in_order(&output, &["all of the GPU's watchpoints are in use", "New value = 1", "last=2127"]);
}

fn runtimes() -> Program {
    Program::build("g++", "runtimes.cpp", &["-g", "-lhsa-runtime64"])
}

#[test]
fn a_runtime_that_ends_takes_its_code_with_it_and_the_next_one_gets_the_watchpoints() {
    let (gpu, program) = (Gpu::kind("gfx90a"), runtimes());
    let flags = ["--offload-arch=gfx90a", "--genco", "--no-gpu-bundle-output", "-g"];
    let module = Program::build("hipcc", "wave_module.hip", &flags);
    let commands = format!(
        "watch rounds; break {}; run twice {}; info symbol put; continue; info symbol put; info queues; continue; \
         info symbol put; continue; delete; continue",
        program.line("ended"),
        module.path.display()
    );
    let output = session_on(&program, &gpu, &[], &[], &commands);
    let (loaded, gone) = ("put in section .text", "No symbol \"put\"");
    assert_in_order(
        &output,
        &["New value = 1", loaded, gone, "No queues", "New value = 2", loaded, "exited normally"],
    );
    assert!(!output.contains("warning"), "{output}");
}

#[test]
fn the_driver_is_not_asked_about_a_child_that_has_its_parents_memory() {
    let variables = ["FAIL_FUNCTION=process_attach", "FAIL_AT=2"];
    let commands = "set follow-fork-mode child; run vfork";
    let output = session_on(&runtimes(), &Gpu::kind("gfx90a"), &variables, &[], commands);
    assert_in_order(&output, &["is executing new program", "child\n", "exited normally"]);
    assert!(!output.contains("warning"), "{output}");
}

#[test]
fn the_user_is_told_that_the_driver_needs_the_first_thread() {
    let output = session_on(&runtimes(), &Gpu::kind("gfx90a"), &[], &[], "run leave");
    assert_in_order(&output, &["warning: The program's first thread has ended", "exited normally"]);
}

#[test]
fn memory_is_read_up_to_its_end_although_the_driver_refuses_a_longer_read() {
    let program = runtimes();
    let commands = format!(
        "break {}; run hole; print *(char (*)[2000]) last_words; print/x (long) last_words + 8",
        program.line("written")
    );
    let output = session_on(&program, &Gpu::kind("gfx90a"), &["WHOLE_READS=1"], &[], &commands);
    let (_, hole) = output.trim_end().rsplit_once(" = ").expect(&output);
    assert!(output.contains(&format!("Cannot access memory at address {hole}")), "{output}");
}

#[test]
fn no_transfer_gives_the_driver_a_piece_that_spans_two_pages() {
    let program = runtimes();
    let commands = format!("break {}; run copy; set var *to = *from; continue", program.line("compare"));
    let output = session_on(&program, &Gpu::kind("gfx90a"), &["STRAY_PAGES=1"], &[], &commands);
    assert_in_order(&output, &["the same\n", "exited normally"]);
}

#[test]
fn what_only_the_gpu_may_have_is_not_shown_as_zeros() {
    let program = runtimes();
    let commands = format!(
        "break {}; break {}; run reserve; output/d *reserved; echo ,; continue; output/d *locked; output/d *zeros; \
         print *reserved; print *(char (*)[6000]) zeros; set var *(long *) (reserved - 4) = -1; \
         print/d reserved[-1]; print/x (long) reserved",
        program.line("reserved"),
        program.line("started")
    );
    let output = session_on(&program, &Gpu::kind("gfx90a"), &[], &[], &commands);
    let (_, reserved) = output.trim_end().rsplit_once(" = ").expect(&output);
    let refusal = format!("Cannot access memory at address {reserved}");
    assert_in_order(&output, &["\n0,", "\n00", &refusal, &refusal, &refusal, " = 0\n"]);
}
