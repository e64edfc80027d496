//! The debug interface, driven through AMD's real debug library by `client.cpp`.

use expect_test::expect;

use super::build;
use crate::support::gpu::{ARCHITECTURES, Gpu};
use crate::support::process::run;
use crate::support::program::Program;

fn debug(gpu: &Gpu, scenario: &str) -> String {
    let client = Program::build("g++", "sim/client.cpp", &["-std=c++20", "-lrocm-dbgapi"]);
    run(gpu.command(client.path).arg(build("debuggee.hip", gpu).path).arg(scenario)).success()
}

fn unkind(architecture: &str) -> Gpu {
    Gpu::kind(architecture).with(&["--unkind"])
}

const STEPS: &str = "\
DEBUG_TRAP in waves 0 1 2 3
displaced step: SINGLE_STEP at +4, v10 is 10
step: SINGLE_STEP at +8, v10 is 20
private 0x100005, LDS 0x200005
after writing them: 100 200 300, wrong elsewhere 0
";

/// An unkind GPU reports each access marked `~` some instructions late.
const STOPS: &str = "\
watching loads: load~
watching changes: store~ atomic~
watching atomics: atomic~
watching all: load~ store~ atomic~
unmapped address: MEMORY_VIOLATION~
impossible address: ADDRESS_ERROR~
wavebreak sim: cannot execute an unknown instruction (0xbfff0000)
no instruction: ILLEGAL_INSTRUCTION
s_trap 2: ASSERT_TRAP
s_trap 7: TRAP
0 * inf: FP_INVALID_OPERATION
1e-40 * 1e30: FP_INPUT_DENORMAL
1.0 / 0: FP_DIVIDE_BY_0
1e30 * 1e30: FP_OVERFLOW
1e-30 * 1e-30: FP_UNDERFLOW
0.1 * 0.3: FP_INEXACT
1 / 0: INT_DIVIDE_BY_0
launched halted: 0 waves, 0 laps; let go: 4 waves
";

fn check_session(gpu: &Gpu, lateness: &str) {
    let precise = match &*gpu.architecture {
        "gfx1100" => "no precise memory\n",
        _ => "precisely: MEMORY_VIOLATION\nwatching precisely: load store atomic\n",
    };
    let output = debug(gpu, "from-the-start");
    let without_address = regex::Regex::new(" at 0x[0-9a-f]+").unwrap().replace(&output, "");
    let expected = [STEPS, &STOPS.replace('~', lateness), precise].concat();
    let (session, ending) = without_address.split_at(expected.len().min(without_address.len()));
    assert_eq!(session, expected, "on {gpu:?}");
    assert!(ending.contains("on address 0x1000") && ending.ends_with("passed on: SIGABRT\n"), "{ending}");
}

#[test]
fn waves_step_and_stop_for_every_reason() {
    for architecture in ARCHITECTURES {
        check_session(&Gpu::kind(architecture), "");
    }
}

#[test]
fn an_unkind_gpu_reports_accesses_late_unless_memory_is_precise() {
    for architecture in ARCHITECTURES {
        check_session(&unkind(architecture), "(late)");
    }
}

#[test]
fn a_kernel_outlives_attaching_detaching_and_the_death_of_a_debugger() {
    for architecture in ARCHITECTURES {
        for (gpu, coordinates) in [(Gpu::kind(architecture), "0 1 2 3"), (unkind(architecture), "? ? ? ?")] {
            let attached = format!("attached late: waves {coordinates}\n").repeat(2);
            let expected =
                format!("doomed debugger: 4 waves\n{attached}after detaching: v10 became 40, status 0\n");
            assert_eq!(debug(&gpu, "late"), expected, "on {gpu:?}");
        }
    }
}

#[test]
fn the_largest_gpu_holds_9728_stopped_waves() {
    for gpu in
        ARCHITECTURES.into_iter().flat_map(|architecture| [Gpu::kind(architecture), unkind(architecture)])
    {
        let output = debug(&gpu.clone().with(&["--cus", "304"]), "crowd");
        assert_eq!(output, "9728 waves seen right, 0 work-items wrong\n", "on {gpu:?}");
    }
}

#[test]
fn the_drivers_rules_are_enforced() {
    expect![[r#"
        enable without tracing: ESRCH
        enable: done
        enable again: EALREADY
        query: EAGAIN
        query from another thread: EPERM
        suspend before the runtime has started: EPERM
        query of no process: ESRCH
        disable from another thread: done
        query when disabled: EINVAL
        enable late: done
        launch mode 2: EINVAL
        precise arithmetic: EACCES
        watch on no GPU: ENODEV
        unknown operation: EINVAL
    "#]]
    .assert_eq(&debug(&Gpu::any(), "rules"));
}
