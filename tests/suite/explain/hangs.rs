//! Hangs, and the waves and stacks of a program that hangs.

use serde_json::json;

use super::*;
use crate::support::debugger::assert_in_order;

/// Waves may still be on their way to where they stay, so this samples until they are there.
const SETTLE: &str = "set $tries = 0\nset $_stuck = 0\nwhile !$_stuck && $tries++ < 40\nhang 0.3\nend\n";

/// It holds 64 waves.
fn small(gpu: Gpu) -> Gpu {
    gpu.with(&["--cus", "2"])
}

/// The output from the last `hang` on.
#[track_caller]
fn settled(gpu: &Gpu, program: &Program, mode: &str, then: &str) -> String {
    let mut debugger = Debugger::on_gpu(gpu, program);
    std::fs::write(debugger.directory().join("settle"), SETTLE).unwrap();
    let seen = debugger.transcript(&format!("run {mode}; source settle; {then}"));
    seen[seen.rfind("+hang 0.3").unwrap()..].into()
}

#[test]
fn a_home_made_grid_barrier_on_too_large_a_grid() {
    let gpu = small(Gpu::simulated("gfx90a"));
    let program = with_lines(&gpu);
    let [spin, barrier, call, wait] =
        ["spin", "grid_wait", "relax", "wait"].map(|mark| place(&program, mark));
    assert_in_order(
        &settled(&gpu, &program, "grid", "waves; stacks; thread"),
        &[
            "No progress in 3 samples",
            "64 waves; 16 of 40 work-groups are on the GPU",
            &format!("16 waves looping in grid_barrier at {spin}  (0-15,0,0)/0"),
            "lane 0: reading 0xADDRESS (argument counter",
            "= 16, unchanged",
            &format!("48 waves at the barrier in grid_barrier at {barrier}  (0-15,0,0)/1-3"),
            &format!("waiting for wave 0 of the same work-group, in grid_barrier at {spin}"),
            "24 more work-groups cannot begin",
            "tally, 3 times",
            &format!("Thread 1 waits in hipDeviceSynchronize, from main at {wait}"),
            "+waves",
            &format!("16 waves  stopped in grid_barrier at {spin}"),
            &format!("from relax at {call}"),
            &format!("48 waves  at barrier in grid_barrier at {barrier}"),
            "+stacks",
            &format!("1 thread   main at {wait}"),
            &format!("64 waves   relax at {call}\n16 waves     ├ grid_barrier at {spin}"),
            &format!("48 waves     └ grid_barrier at {barrier}"),
            "Current thread is 1 ",
        ],
    );
}

#[test]
fn a_barrier_inside_a_branch() {
    let gpu = Gpu::simulated("gfx90a");
    let program = with_lines(&gpu);
    let [spin, barrier] = ["await_ready", "lone_barrier"].map(|mark| place(&program, mark));
    assert_in_order(
        &settled(&gpu, &program, "branch", "echo"),
        &[
            "No progress",
            &format!("2 waves looping in hand_over at {spin}  (0-1,0,0)/1"),
            "reading local#0x0 = 0, unchanged",
            &format!("2 waves at the barrier in hand_over at {barrier}  (0-1,0,0)/0"),
            "waiting for wave 1 of the same work-group",
        ],
    );
}

#[test]
fn work_groups_that_have_ended_are_not_said_to_wait() {
    let gpu = Gpu::simulated("gfx90a");
    let seen = settled(&gpu, &with_lines(&gpu), "straggler", "echo");
    assert_in_order(&seen, &["No progress", "1 of 3 work-groups", "2 waves looping in straggle"]);
    assert!(!seen.contains("cannot begin"), "{seen}");

    let seen = settled(&small(gpu.clone()), &with_lines(&gpu), "leaders", "echo");
    assert_in_order(&seen, &["No progress", "2 of 3 work-groups", "1 more work-group may have ended"]);
}

#[test]
fn a_loop_that_counts_its_turns_and_has_barriers_is_stuck_and_ends_once_freed() {
    let gpu = Gpu::simulated("gfx1100");
    let seen = settled(&gpu, &bare(&gpu), "together", "set **(int**)&words = 1; hang 60");
    assert_in_order(
        &seen,
        &[
            "No progress",
            "looping in poll_together",
            "(argument arg1",
            "= 0, unchanged",
            "has stopped or ended",
            "exited normally",
        ],
    );
}

#[test]
fn a_kernel_that_is_only_slow_makes_progress_although_it_polls() {
    let gpu = Gpu::simulated("gfx942");
    let records = records(&gpu, &bare(&gpu), "run slow; hang 0.3; waves; stacks; hang -1");
    let report = reply(&records[1], "explain_hang");
    assert!(report["verdict"]["progressing"].is_string(), "{report}");
    assert!(records[1]["events"].as_array().unwrap().iter().all(|event| event.get("running").is_none()));

    let waves = &reply(&records[2], "summarise_waves")[0];
    assert_eq!(
        (&waves["dispatch"]["kernel"], &waves["groups"][0]["waves"]["count"]),
        (&json!("grind"), &json!(4))
    );
    let last = reply(&records[3], "merge_stacks").as_array().unwrap().last().unwrap();
    assert_eq!((&last["place"]["function"], &last["waves"]), (&json!("grind"), &json!(4)));
    assert_eq!(records[4]["error"], "\"hang\" takes a number of seconds above 0.");
}

#[test]
fn a_breakpoint_that_is_met_meanwhile_is_reported() {
    let gpu = Gpu::any();
    let program = with_lines(&gpu);
    let seen = Debugger::on_gpu(&gpu, &program)
        .transcript("break main; run read; break @solve; hang 60; info breakpoints");
    assert_in_order(
        &seen,
        &["has stopped or ended meanwhile", "Breakpoint 2", "+info breakpoints", "hit 1 time", "hit 1 time"],
    );
}

#[test]
fn a_wait_in_the_standard_library_is_placed_in_the_users_code() {
    let program = Program::build("g++", "deadlock.cpp", &["-g", "-O0"]);
    let commands = "tbreak @second; run; tbreak pthread_mutex_lock; continue; hang 0.1";
    let seen = Debugger::on(&program).transcript(commands);
    assert_in_order(&seen, &["in pthread_mutex_lock, from main at deadlock.cpp:"]);
}
