//! Stepping by instruction, running to a place, and the ends of waves.

use expect_test::expect;

use super::{check, lines_with, session};
use crate::support::gpu::Gpu;
use crate::support::outline::outline;

#[test]
fn stepi_enters_a_call_and_nexti_passes_over_it() {
    let at_the_call = "tbreak @add; run twice; up; set $return = $pc; tbreak *$return - 4; continue";
    let into = session(&Gpu::any(), &format!("{at_the_call}; stepi; backtrace"));
    assert!(into.ends_with("#0  add ()\n#1  sum ()\n"), "{into}");
    let over = session(&Gpu::any(), &format!("{at_the_call}; nexti; print $pc - $return; print *out"));
    assert!(over.ends_with("$1 = 0\n+print *out\n$2 = 7\n"), "{over}");
}

#[test]
fn until_runs_one_of_many_waves_to_a_line_and_out_of_a_loop() {
    check(
        "tbreak @call if blockIdx.x == 2 && threadIdx.x == 70; run crowd; until @turn; until; until; work-item; continue",
        expect![[r#"
            +tbreak @call if blockIdx.x == 2 && threadIdx.x == 70
            +run crowd
            [Switching to (2,0,0)[70,0,0]]
            "sum" hit Temporary breakpoint 1, sum ()
            @call
            +until @turn
            @turn
            +until
            @loop
            +until
            @done
            +work-item
            [Current work-item is 582: (2,0,0)[70,0,0] of dispatch 1]
            +continue
            result 3
            [Inferior exited normally]
        "#]],
    );
}

/// Each of the instructions has a breakpoint, so each is executed out of place.
#[test]
fn instructions_that_use_the_pc_work_under_a_breakpoint() {
    // These are `s_getpc`, `s_swappc`, `s_call`, `s_branch` and `s_setpc`.
    let breaks = [0, 16, 20, 24, 32].map(|offset| format!("break *$start + {offset}; ")).concat();
    let walk =
        r#"; stepi; printf "at %d with %d %d\n", (long) $pc - $start, $s20 - (int) $start, $s24"#.repeat(10);
    let [displaced, in_place] = ["", "; delete"].map(|delete| {
        let commands = format!(
            "tbreak moves_pc; run pc; set $start = (long) at_getpc; {breaks}continue{delete}{walk}; delete; continue"
        );
        let seen = session(&Gpu::any(), &commands);
        assert!(seen.ends_with("result 2\n[Inferior exited normally]\n"), "{seen}");
        lines_with(&seen, " with ")
    });
    assert!(displaced.ends_with("at 36 with 28 2\n"), "{displaced}");
    assert_eq!(displaced, in_place);
}

#[test]
fn stepping_the_last_instruction_announces_the_end_of_the_wave() {
    for (width, breakpoint) in [("wave", "break"), ("wave", "tbreak"), ("process", "break")] {
        let commands = format!(
            "set step-width {width}; tbreak ends; run ends; {breakpoint} *at_end work-item 4; continue; stepi"
        );
        let seen = session(&Gpu::any(), &commands);
        assert!(seen.contains("+stepi\n[Wave (4,0,0)/0 has reached the end of its kernel]\n"), "{seen}");
    }
}

#[test]
fn waves_that_continue_from_their_last_instruction_do_not_come_back() {
    let commands =
        "tbreak ends; run ends; break *at_end; continue; ignore 2 100; break sum; continue; info threads";
    let seen = session(&Gpu::any(), commands);
    let waves = lines_with(&seen, "AMDGPU Wave");
    assert!(waves.lines().count() == 1 && waves.contains("(0,0,0)/0 \"sum\""), "{seen}");
}

#[test]
fn a_program_that_is_stopped_in_a_kernel_is_run_again_and_killed() {
    check(
        "break sum work-item 0; run crowd; set scheduler-locking step; next; run; start; continue; kill",
        expect![[r#"
            +break sum work-item 0
            +run crowd
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 1, sum ()
            @call
            +set scheduler-locking step
            +next
            @loop
            +run
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 1, sum ()
            @call
            +start
            Temporary breakpoint 2, main ()
            std::string mode = arguments[1];
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 1, sum ()
            @call
            +kill
            [Inferior killed]
        "#]],
    );
}

/// The grid is larger than the GPU, so a new wave could begin whenever another ends.
#[test]
fn a_step_starts_no_new_waves() {
    let gpu = Gpu::any();
    let commands = "tbreak add; run turns; work-item 0; next 9; work-item 255; next 9; work-item 65535";
    let seen = outline(&gpu, &gpu.build("work_items.hip", "-O0"), commands);
    assert_eq!(seen.matches("has reached the end").count(), 2, "{seen}");
    assert!(seen.contains("Work-item 65535 is not on the GPU now"), "{seen}");
}

/// It counts on the sibling getting to the barrier before the stop.
#[test]
fn the_siblings_of_a_stopped_wave_show_the_barrier_that_they_wait_at() {
    let gpu = Gpu::kind("gfx90a");
    let commands = "tbreak @fill; run reverse; work-item 127; advance @barrier; stepi; tbreak @barrier work-item 0; continue
                    work-item 127; backtrace; continue";
    let seen = outline(&gpu, &gpu.build("work_items.hip", "-O0"), commands);
    let (_, stack) = seen.split_once("+backtrace\n").unwrap();
    assert!(stack.contains(" __syncthreads ()\n") && stack.contains("1127 1126 0\n"), "{seen}");
}

/// It counts on the waves coming together.
#[test]
fn a_cooperative_launch_on_two_gpus_is_stopped_after_its_barrier() {
    let commands = "break @joined; run multi-grid; thread 1.-1; print $_wave_id; thread 1.-2; print $_wave_id; delete; continue";
    expect![[r#"
        +break @joined
        +run multi-grid
        [Switching to (0,0,0)[0,0,0]]
        "across_gpus" hit Breakpoint 1.2, across_gpus ()
        @joined
        +thread 1.-1
        [Switching to (0,0,0)[0,0,0]]
        #0  across_gpus ()
        @joined
        +print $_wave_id
        $1 = "(0,0,0)/0"
        +thread 1.-2
        [Switching to (0,0,0)[0,0,0]]
        #0  across_gpus ()
        @joined
        +print $_wave_id
        $2 = "(0,0,0)/0"
        +delete
        +continue
        result 2
        [Inferior exited normally]
    "#]]
    .assert_eq(&session(&Gpu::kind("gfx942").with(&["--gpus", "2"]), commands));
}

/// It counts on the waves coming together.
#[test]
fn a_cooperative_launch_is_stopped_after_its_grid_barrier() {
    let gpu = Gpu::kind("gfx942");
    let commands =
        "break @synced; run cooperative; work-item (2); print blockIdx.x; work-item (1); print blockIdx.x
                    delete; continue";
    expect![[r#"
        +break @synced
        +run cooperative
        [Switching to (0,0,0)[0,0,0]]
        "across_grid" hit Breakpoint 1, across_grid ()
        @synced
        +work-item (2)
        [Switching to (2,0,0)[0,0,0]]
        #0  across_grid ()
        @synced
        +print blockIdx.x
        $1 = 2
        +work-item (1)
        [Switching to (1,0,0)[0,0,0]]
        #0  across_grid ()
        @synced
        +print blockIdx.x
        $2 = 1
        +delete
        +continue
        result 1280
        [Inferior exited normally]
    "#]]
    .assert_eq(&outline(&gpu, &gpu.build("waves.hip", "-O2"), commands));
}
