//! Steps follow the focused work-item, alone or in company.

use expect_test::expect;

use super::{SOURCE, check, check_also_optimised};
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::outline::{both_wave_sizes, outline};
use crate::support::terminal::{CTRL_C, Terminal};

/// Shows the line of the first and the last work-item of either work-group.
const LINES: &str = "work-item 0; work-item 127; work-item 128; work-item 255";

#[test]
fn next_skips_the_branches_and_loop_turns_that_the_lane_does_not_take() {
    check(
        "tbreak @if work-item 4; run branches; next; next; next; next; next; next; next; next; next; work-item",
        expect![[r#"
            +tbreak @if work-item 4
            +run branches
            [Switching to (0,0,0)[4,0,0]]
            "branches" hit Temporary breakpoint 1, branches ()
            @if
            +next
            @even
            +next
            @for
            +next
            @turn
            +next
            @for
            +next
            @group
            +next
            @only
            +next
            @leave
            +next
            @last
            +next
            }
            +work-item
            [Current work-item is 4: (0,0,0)[4,0,0] of dispatch 1]
        "#]],
    );
}

#[test]
fn step_enters_only_the_calls_that_the_lane_makes() {
    check(
        "tbreak @if work-item 133; run branches; step 2; print value; finish; next",
        expect![[r#"
            +tbreak @if work-item 133
            +run branches
            [Switching to (1,0,0)[5,0,0]]
            "branches" hit Temporary breakpoint 1, branches ()
            @if
            +step 2
            triple ()
            @triple
            +print value
            $1 = 133
            +finish
            branches ()
            @odd
            Value returned is $2 = 400
            +next
            @for
        "#]],
    );
}

#[test]
fn a_lane_that_has_returned_is_stepped_to_the_end_of_its_wave() {
    check(
        "tbreak @leave work-item 7; run branches; next 2",
        expect![[r#"
            +tbreak @leave work-item 7
            +run branches
            [Switching to (0,0,0)[7,0,0]]
            "branches" hit Temporary breakpoint 1, branches ()
            @leave
            +next 2
            [Wave (0,0,0)/0 has reached the end of its kernel]
            [Switching to the host]
            main ()
            @synchronize
        "#]],
    );
}

#[test]
fn a_breakpoint_of_other_lanes_and_waves_does_not_move_the_focus() {
    check(
        "break @if work-item 3; run branches; break @even; break triple; next; next; work-item",
        expect![[r#"
            +break @if work-item 3
            +run branches
            [Switching to (0,0,0)[3,0,0]]
            "branches" hit Breakpoint 1, branches ()
            @if
            +break @even
            +break triple
            +next
            @odd
            +next
            "branches" hit Breakpoint 3, triple ()
            @triple
            +work-item
            [Current work-item is 3: (0,0,0)[3,0,0] of dispatch 1]
        "#]],
    );
}

#[test]
fn only_the_focused_wave_moves_at_first() {
    check(
        "break @start; run branches; work-item 130; next 2; work-item 0; work-item 255",
        expect![[r#"
            +break @start
            +run branches
            [Switching to (0,0,0)[0,0,0]]
            "branches" hit Breakpoint 1, branches ()
            @start
            +work-item 130
            [Switching to (1,0,0)[2,0,0]]
            #0  branches ()
            @start
            +next 2
            @even
            +work-item 0
            [Switching to (0,0,0)[0,0,0]]
            #0  branches ()
            @start
            +work-item 255
            [Switching to (1,0,0)[127,0,0]]
            #0  branches ()
            @start
        "#]],
    );
}

#[test]
fn at_a_barrier_the_work_group_is_released_and_the_user_is_told() {
    check(
        "tbreak @fill; run reverse; next; next; next; print out[0]; work-item 128; continue",
        expect![[r#"
            +tbreak @fill
            +run reverse
            [Switching to (0,0,0)[0,0,0]]
            "reverse" hit Temporary breakpoint 1, reverse ()
            @fill
            +next
            @barrier
            +next
            [At a barrier: letting the other waves of this work-group run up to it]
            @mirror
            +next
            __syncthreads();
            +print out[0]
            $1 = 127
            +work-item 128
            [Switching to (1,0,0)[0,0,0]]
            #0  reverse ()
            @fill
            +continue
            1127 1126 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn barriers_are_passed_in_optimised_code_too() {
    check_also_optimised(
        "tbreak @fill; run reverse; advance @after; work-item; continue",
        expect![[r#"
            +tbreak @fill
            +run reverse
            [Switching to (0,0,0)[0,0,0]]
            "reverse" hit Temporary breakpoint 1, reverse ()
            @fill
            +advance @after
            [At a barrier: letting the other waves of this work-group run up to it]
            @after
            +work-item
            [Current work-item is 0: (0,0,0)[0,0,0] of dispatch 1]
            +continue
            1127 1126 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_wave_is_stepped_over_printf() {
    check(
        "tbreak @printf; run printf; next; continue",
        expect![[r#"
            +tbreak @printf
            +run printf
            [Switching to (0,0,0)[3,0,0]]
            "talk" hit Temporary breakpoint 1, talk ()
            @printf
            +next
            work-item 3 speaks
            @assert
            +continue
            0 0 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_wave_is_stepped_into_a_failed_assertion() {
    for gpu in both_wave_sizes() {
        let seen = outline(
            &gpu,
            &gpu.build(SOURCE, "-O0"),
            "tbreak @assert work-item 5; run assert; next; work-item",
        );
        let (_, stepped) = seen.split_once("+next\n").unwrap();
        assert_eq!(stepped.matches("assertion `threadIdx.x < limit' failed").count(), 3, "{seen}");
        assert!(stepped.contains("received signal SIGABRT") && stepped.contains("work-item is 5:"), "{seen}");
    }
}

#[test]
fn a_wider_step_keeps_the_other_waves_in_lockstep() {
    for width in ["agent", "process"] {
        let commands =
            format!("tbreak @start; run branches; work-item 1; set step-width {width}; next 2; {LINES}");
        for gpu in both_wave_sizes() {
            let seen = outline(&gpu, &gpu.build(SOURCE, "-O0"), &commands);
            let (_, after) = seen.split_once("+next 2\n").unwrap();
            assert_eq!(after.matches("@odd").count(), 5, "{seen}");
        }
    }
}

#[test]
fn a_wave_that_misses_the_goal_is_held_and_rejoins() {
    check(
        "tbreak @group; run branches; work-item 0; set step-width agent; next; work-item 255; work-item 0; next
         work-item 255; continue",
        expect![[r#"
            +tbreak @group
            +run branches
            [Switching to (0,0,0)[0,0,0]]
            "branches" hit Temporary breakpoint 1, branches ()
            @group
            +work-item 0
            [Switching to (0,0,0)[0,0,0]]
            #0  branches ()
            @group
            +set step-width agent
            +next
            @only
            +work-item 255
            warning: Current lane is inactive.
            [Switching to (1,0,0)[127,0,0]]
            #0  branches ()
            @only
            +work-item 0
            [Switching to (0,0,0)[0,0,0]]
            #0  branches ()
            @only
            +next
            @leave
            +work-item 255
            [Switching to (1,0,0)[127,0,0]]
            #0  branches ()
            @leave
            +continue
            11000 11104 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_wider_step_passes_barriers_silently() {
    check(
        "tbreak @fill; run reverse; set step-width agent; next 2; work-item 255; continue",
        expect![[r#"
            +tbreak @fill
            +run reverse
            [Switching to (0,0,0)[0,0,0]]
            "reverse" hit Temporary breakpoint 1, reverse ()
            @fill
            +set step-width agent
            +next 2
            @mirror
            +work-item 255
            [Switching to (1,0,0)[127,0,0]]
            #0  reverse ()
            @mirror
            +continue
            1127 1126 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_wider_step_lets_a_wave_wait_for_another() {
    check(
        "tbreak @ready; run handshake; work-item 0; set step-width agent; advance @met; continue",
        expect![[r#"
            +tbreak @ready
            +run handshake
            [Switching to (0,0,0)[0,0,0]]
            "handshake" hit Temporary breakpoint 1, handshake ()
            @ready
            +work-item 0
            [Switching to (0,0,0)[0,0,0]]
            #0  handshake ()
            @ready
            +set step-width agent
            +advance @met
            @met
            +continue
            1 1 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn scheduler_locking_maps_onto_the_step_width() {
    check(
        "tbreak @start; run branches; work-item 1; set scheduler-locking step; next 2; work-item 255; set scheduler-locking off
         show step-width; next; work-item 200; set scheduler-locking on; show step-width; continue",
        expect![[r#"
            +tbreak @start
            +run branches
            [Switching to (0,0,0)[0,0,0]]
            "branches" hit Temporary breakpoint 1, branches ()
            @start
            +work-item 1
            [Switching to (0,0,0)[1,0,0]]
            #0  branches ()
            @start
            +set scheduler-locking step
            +next 2
            @odd
            +work-item 255
            [Switching to (1,0,0)[127,0,0]]
            #0  branches ()
            @start
            +set scheduler-locking off
            +show step-width
            The step width is "process".
            +next
            @if
            +work-item 200
            [Switching to (1,0,0)[72,0,0]]
            #0  branches ()
            @if
            +set scheduler-locking on
            warning: Only the stepping of waves is locked; "continue" still moves every thread and wave.
            +show step-width
            The step width is "wave".
            +continue
            11000 11104 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_step_in_optimised_code_never_stops_where_the_lane_is_inactive() {
    for gpu in both_wave_sizes() {
        for (item, taken, skipped) in [(3, "@odd", "@even"), (132, "@even", "@odd")] {
            let commands = format!("tbreak branches work-item {item}; run branches{}", "; next".repeat(30));
            let seen = outline(&gpu, &gpu.build(SOURCE, "-O2"), &commands);
            let (seen, _) = seen.split_once("has reached the end of its kernel").expect(&seen);
            assert!(seen.contains(taken) && !seen.contains(skipped) && !seen.contains("@turn"), "{seen}");
            assert_eq!(seen.contains("@only"), item < 128, "{seen}");
        }
    }
}

#[test]
fn ctrl_c_gives_the_prompt_back_whatever_runs() {
    let gpu = Gpu::any();
    let program = gpu.build(SOURCE, "-O0");
    // Only the wave, every wave, and everything. Two requests to stop make one stop.
    for (command, requests) in [("advance @met", 1), ("finish", 1), ("continue", 2)] {
        let mut debugger = Debugger::on_gpu(&gpu, &program).flags([
            "--no-tui",
            "-ex",
            "tbreak handshake",
            "-ex",
            "run forever",
        ]);
        let [message, command] =
            [r#"dprintf @ready,"on %s\n", "its way""#, command].map(|line| debugger.with_places(line));
        let terminal = Terminal::start(debugger.command().args(["-ex", &message]), 200, 50);
        terminal.wait_for("(wavebreak)");
        terminal.enter(&command);
        terminal.wait_for("on its way");
        terminal.send(&CTRL_C.repeat(requests));
        terminal.wait_until("the stop and a prompt", |screen| {
            screen
                .contents()
                .split_once("received signal")
                .is_some_and(|(_, rest)| rest.contains("(wavebreak)"))
        });
        terminal.enter("print 6 * 7");
        let screen = terminal.wait_for("= 42");
        assert_eq!(screen.matches("\"handshake\" received signal SIGINT").count(), 1, "{screen}");
    }
}
