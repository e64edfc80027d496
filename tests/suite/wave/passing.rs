//! Waves that go on from a breakpoint, through a copy of its instruction.

use std::fs;

use super::{build, lines_with, session};
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;

/// As the simulator counts them, in a run of one wave through a loop of three turns.
fn suspensions(architecture: &str, commands: &str) -> u64 {
    let gpu = Gpu::kind(architecture);
    let program = build(&gpu);
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    debugger.command().env("WAVEBREAK_SIMULATOR_COUNTS", "counts");
    let seen = debugger.transcript(&format!("{commands}; run sum"));
    assert!(seen.contains("result 3\n"), "{seen}");
    let counts = fs::read_to_string(debugger.directory().join("counts")).unwrap();
    counts.lines().find_map(|line| line.strip_prefix("suspensions ")?.parse().ok()).unwrap()
}

#[test]
fn a_false_condition_suspends_the_queue_once_for_each_hit() {
    for architecture in ["gfx90a", "gfx1100"] {
        let [once, thrice] =
            ["@done", "@turn"].map(|place| suspensions(architecture, &format!("break {place} if a < 0")));
        assert_eq!(thrice - once, 2, "on {architecture}");
    }
}

#[test]
fn every_instruction_keeps_its_effect_under_a_false_condition() {
    // From `s_getpc` to the store, with all that uses the pc between.
    let breaks = [0, 4, 12, 16, 20, 24, 28, 32, 36].map(|offset| format!("break *$start + {offset} if 0; "));
    let commands =
        format!("tbreak moves_pc; run pc; set $start = (long) at_getpc; {}continue", breaks.concat());
    let seen = session(&Gpu::any(), &commands);
    assert!(seen.ends_with("+continue\nresult 2\n[Inferior exited normally]\n"), "{seen}");
}

#[test]
fn a_fault_under_a_breakpoint_is_shown_at_its_own_instruction() {
    let commands = "set amdgpu precise-memory on; tbreak bad_load; run load; break *at_load if 0; continue
                    print $pc - at_load";
    let seen = session(&Gpu::kind("gfx90a"), commands);
    assert!(seen.contains("SIGSEGV") && lines_with(&seen, "$1") == "$1 = 0\n", "{seen}");
}
