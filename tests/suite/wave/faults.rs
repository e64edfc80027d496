//! Faults, traps and arithmetic exceptions.

use expect_test::expect;

use super::{build, check, lines_with, session};
use crate::support::gpu::Gpu;
use crate::support::process::run;

fn unkind() -> Gpu {
    Gpu::kind("gfx90a").with(&["--unkind"])
}

#[test]
fn precise_memory_shows_its_effect_and_stops_at_the_access() {
    let show = "show amdgpu precise-memory";
    let commands =
        format!("{show}; set amdgpu precise-memory on; {show}; run load; {show}; print $pc - at_load");
    expect![[r#"
        +show amdgpu precise-memory
        AMDGPU precise memory violation reporting is off (currently disabled).
        +set amdgpu precise-memory on
        +show amdgpu precise-memory
        AMDGPU precise memory violation reporting is on (currently disabled).
        +run load
        "bad_load" received signal SIGSEGV, Segmentation fault.
        [Switching to (0,0,0)[0,0,0]]
        bad_load ()
        asm volatile(LABEL(at_load) LOAD " v10, %0, off\n" LABEL(after_load) ".rept 16\n s_nop 0\n .endr\n s_waitcnt 0"
        +show amdgpu precise-memory
        AMDGPU precise memory violation reporting is on (currently enabled).
        +print $pc - at_load
        $1 = 0
    "#]].assert_eq(&session(&unkind(), &commands));
}

#[test]
fn an_imprecise_stop_carries_a_warning() {
    expect![[r#"
        +run load
        warning: The wave may have run past the instruction that stopped it; see "show amdgpu precise-memory".
        "bad_load" received signal SIGSEGV, Segmentation fault.
        [Switching to (0,0,0)[0,0,0]]
        bad_load ()
        asm volatile(LABEL(at_load) LOAD " v10, %0, off\n" LABEL(after_load) ".rept 16\n s_nop 0\n .endr\n s_waitcnt 0"
        +print $pc > after_load
        $1 = true
    "#]].assert_eq(&session(&unkind(), "run load; print $pc > after_load"));
    let seen = session(&unkind(), "tbreak @call; run sum; watch -l *out; continue");
    assert!(seen.contains("warning: The wave may have run past") && seen.contains("New value = 3"), "{seen}");
}

#[test]
fn a_gpu_that_cannot_be_precise_says_so() {
    let commands = "tbreak sum; run sum; set amdgpu precise-memory on; show amdgpu precise-memory
                    set amdgpu precise-alu-exceptions on; show amdgpu precise-alu-exceptions";
    expect![[r#"
        +tbreak sum
        +run sum
        [Switching to (0,0,0)[0,0,0]]
        "sum" hit Temporary breakpoint 1, sum ()
        @call
        +set amdgpu precise-memory on
        warning: "amdgpu precise-memory" has no effect: a GPU here cannot do it.
        +show amdgpu precise-memory
        AMDGPU precise memory violation reporting is on (currently disabled).
        +set amdgpu precise-alu-exceptions on
        warning: "amdgpu precise-alu-exceptions" has no effect: a GPU here cannot do it.
        +show amdgpu precise-alu-exceptions
        AMDGPU precise ALU exceptions reporting is on (currently disabled).
    "#]]
    .assert_eq(&session(&Gpu::simulated("gfx1100"), commands));
}

#[test]
fn precise_memory_survives_exec_and_is_inherited_by_a_child() {
    for mode in ["exec", "fork"] {
        let commands = format!(
            "set amdgpu precise-memory on; set follow-fork-mode child; run {mode}; show amdgpu precise-memory"
        );
        let seen = session(&unkind(), &commands);
        assert!(seen.contains("SIGSEGV") && seen.ends_with("is on (currently enabled).\n"), "{seen}");
    }
}

#[test]
fn a_jump_to_nowhere_faults_at_its_target() {
    check(
        "run branch; print/x $pc",
        expect![[r#"
        +run branch
        warning: The wave may have run past the instruction that stopped it; see "show amdgpu precise-memory".
        "bad_branch" received signal SIGSEGV, Segmentation fault.
        [Switching to (0,0,0)[0,0,0]]
        ?? ()
        +print/x $pc
        $1 = 0x100
    "#]],
    );
}

/// Bits 12 to 18 of `$mode` enable them; bit 8 would hide them.
#[test]
fn each_arithmetic_exception_that_is_enabled_stops_a_step_just_after_its_instruction() {
    let labels = ["multiply", "multiply", "divide", "multiply", "multiply", "multiply", "integer_divide"];
    let mut commands = "tbreak arithmetic; run arithmetic".to_string();
    for (exception, label) in labels.iter().enumerate() {
        commands += &format!(
            "; tbreak *at_{label}; continue; set $mode = $mode & ~0x100 | 0x1000 << {exception}; stepi
             print $pc - at_{label}; set $mode = $mode & ~0x7f000; tbreak arithmetic; signal 0"
        );
    }
    let seen = session(&Gpu::any(), &commands);
    assert_eq!(seen.matches("received signal SIGFPE").count(), 7, "{seen}");
    assert_eq!(lines_with(&seen, " = 4\n").lines().count(), 7, "{seen}");
    assert!(!seen.contains("warning") && seen.ends_with("[Inferior exited normally]\n"), "{seen}");
}

#[test]
fn a_wave_that_is_given_its_exception_runs_no_further() {
    check(
        "tbreak @operands; run arithmetic; set $out = out; set $mode = $mode & ~0x100 | 0x1000; continue; continue; print *$out",
        expect![[r#"
            +tbreak @operands
            +run arithmetic
            [Switching to (0,0,0)[0,0,0]]
            "arithmetic" hit Temporary breakpoint 1, arithmetic ()
            @operands
            +set $out = out
            +set $mode = $mode & ~0x100 | 0x1000
            +continue
            warning: The wave may have run past the instruction that stopped it; see "show amdgpu precise-alu-exceptions".
            "arithmetic" received signal SIGFPE, Arithmetic exception.
            arithmetic ()
            else asm volatile(LABEL(at_multiply) "v_mul_f32 %0, %0, %1" : "+v"(a) : "v"(b));
            +continue
            HSA_STATUS_ERROR_EXCEPTION
            "waves" received signal SIGABRT, Aborted.
            [Switching to the host]
            +print *$out
            $1 = 0
        "#]],
    );
}

#[test]
fn an_illegal_instruction_is_flagged_and_raises_sigill() {
    check(
        "run illegal; x/i at_illegal; continue",
        expect![[r#"
            +run illegal
            "illegal" received signal SIGILL, Illegal instruction.
            [Switching to (0,0,0)[0,0,0]]
            illegal ()
            __global__ void illegal() { asm volatile(LABEL(at_illegal) ".long 0xbfff0000"); }
            +x/i at_illegal
            => 0xADDRESS <illegal()+4>:	<illegal instruction>
            +continue
            HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION
            "waves" received signal SIGABRT, Aborted.
            [Switching to the host]
        "#]],
    );
}

#[test]
fn a_debug_trap_stops_after_itself_and_the_program_goes_on() {
    check(
        "run debugtrap; x/i $pc - 4; continue",
        expect![[r#"
        +run debugtrap
        "debug_trap" received signal SIGTRAP, Trace/breakpoint trap.
        [Switching to (0,0,0)[0,0,0]]
        debug_trap ()
        *out = 1;
        +x/i $pc - 4
           0xADDRESS <debug_trap(int*)+164>:	s_trap 3
        +continue
        result 1
        [Inferior exited normally]
    "#]],
    );
}

#[test]
fn a_debug_trap_does_nothing_without_a_debugger() {
    let gpu = Gpu::any();
    let finished = run(gpu.command(build(&gpu).path).arg("debugtrap"));
    assert_eq!(finished.success(), "result 1\n");
}

#[test]
fn stepping_on_to_an_abort_raises_sigabrt_which_the_runtime_gets() {
    check(
        "tbreak aborts; run abort; advance *at_abort; stepi; print $pc - at_abort; continue",
        expect![[r#"
            +tbreak aborts
            +run abort
            [Switching to (0,0,0)[0,0,0]]
            "aborts" hit Temporary breakpoint 1, aborts ()
            __global__ void aborts() { asm volatile("s_nop 0\n" LABEL(at_abort) "s_trap 2"); }
            +advance *at_abort
            __global__ void aborts() { asm volatile("s_nop 0\n" LABEL(at_abort) "s_trap 2"); }
            +stepi
            "aborts" received signal SIGABRT, Aborted.
            aborts ()
            __global__ void aborts() { asm volatile("s_nop 0\n" LABEL(at_abort) "s_trap 2"); }
            +print $pc - at_abort
            $1 = 0
            +continue
            HSA_STATUS_ERROR_EXCEPTION
            "waves" received signal SIGABRT, Aborted.
            [Switching to the host]
        "#]],
    );
}

#[test]
fn a_verbose_trap_has_its_message_in_the_backtrace() {
    check(
        "run verbose; x/i $pc; backtrace",
        expect![[r#"
            +run verbose
            "verbose_trap" received signal SIGABRT, Aborted.
            [Switching to (0,0,0)[0,0,0]]
            __clang_trap_msg$bounds$index out of range ()
            __global__ void verbose_trap() {
            +x/i $pc
            => 0xADDRESS <verbose_trap()+4>:	s_trap 2
            +backtrace
            #0  __clang_trap_msg$bounds$index out of range ()
            #1  verbose_trap ()
        "#]],
    );
}
