//! Breakpoints in device code.

use expect_test::expect;

use super::{build, check, session};
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::outline::outline;
use crate::support::program::Program;

#[test]
fn a_kernel_breakpoint_is_hit_and_the_program_ends_normally() {
    check(
        "break sum; run sum; continue",
        expect![[r#"
        +break sum
        +run sum
        [Switching to (0,0,0)[0,0,0]]
        "sum" hit Breakpoint 1, sum ()
        @call
        +continue
        result 3
        [Inferior exited normally]
    "#]],
    );
}

/// It counts on the waves coming together.
#[test]
fn waves_that_come_together_make_one_stop() {
    let gpu = Gpu::kind("gfx90a");
    let seen =
        Debugger::on_gpu(&gpu, &build(&gpu)).transcript("break sum; run crowd; info breakpoints; continue");
    for text in ["[16 waves stopped at breakpoint 1]", "already hit 16 times", "exited normally"] {
        assert!(seen.contains(text), "{text} in {seen}");
    }
}

#[test]
fn a_temporary_breakpoint_fires_once_although_many_waves_pass() {
    check(
        "tbreak @turn; run crowd; continue; info breakpoints",
        expect![[r#"
        +tbreak @turn
        +run crowd
        [Switching to (0,0,0)[0,0,0]]
        "sum" hit Temporary breakpoint 1, sum ()
        @turn
        +continue
        result 3
        [Inferior exited normally]
        +info breakpoints
        No breakpoints or watchpoints.
    "#]],
    );
}

#[test]
fn breakpoints_are_disabled_enabled_and_cleared_across_runs() {
    check(
        "break sum; break @add; disable 1; run sum; enable 1; run; clear sum; run; delete 2; run",
        expect![[r#"
            +break sum
            +break @add
            +disable 1
            +run sum
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 2, add ()
            @add
            +enable 1
            +run
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 1, sum ()
            @call
            +clear sum
            +run
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 2, add ()
            @add
            +delete 2
            +run
            result 3
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_condition_picks_a_wave_by_position_or_number() {
    check(
        "break @call if $_streq($_wave_id, \"(2,0,0)/0\"); run crowd; set $chosen = $_thread
         break @done if $_thread == $chosen; continue; continue",
        expect![[r#"
            +break @call if $_streq($_wave_id, "(2,0,0)/0")
            +run crowd
            [Switching to (2,0,0)[0,0,0]]
            "sum" hit Breakpoint 1, sum ()
            @call
            +set $chosen = $_thread
            +break @done if $_thread == $chosen
            +continue
            "sum" hit Breakpoint 2, sum ()
            @done
            +continue
            result 3
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_kernel_line_waits_for_device_code_and_does_not_slide_to_the_host() {
    check(
        "break @done; info breakpoints; run sum",
        expect![[r#"
        +break @done
        +info breakpoints
        Num     Type           Disp Enb Address            What
        1       breakpoint     keep y   <PENDING>          in sum(int, int, int*) at @done (waiting for device code)
        +run sum
        [Switching to (0,0,0)[0,0,0]]
        "sum" hit Breakpoint 1, sum ()
        @done
    "#]],
    );
}

#[test]
fn a_bare_line_still_means_the_kernels_file_after_the_exit() {
    let gpu = Gpu::any();
    let line = build(&gpu).line("done");
    let seen = session(&gpu, &format!("tbreak @call; run sum; continue; break {line}; run"));
    assert!(seen.ends_with("\"sum\" hit Breakpoint 2, sum ()\n@done\n"), "{seen}");
}

#[test]
fn a_kernel_and_an_address_in_it_are_stopped_at_without_debug_information() {
    let gpu = Gpu::any();
    let program =
        Program::build("hipcc", "work_items.hip", &[&format!("--offload-arch={}", gpu.architecture), "-O2"]);
    let commands =
        "tbreak add; run launches; stepi 2; set $place = $pc; thread 1; break *$place launch 2; continue
                    print $pc == $place";
    let seen = outline(&gpu, &program, commands);
    assert!(
        seen.contains("\"add\" hit Temporary breakpoint 1, add")
            && seen.contains("\"add\" hit Breakpoint 2, add"),
        "{seen}"
    );
    assert!(seen.ends_with("$1 = true\n") || seen.ends_with("$1 = 1\n"), "{seen}");
}

#[test]
fn the_kernels_of_a_graph_stop_in_order_at_each_replay() {
    check(
        "break @add; break @scale; run graph; continue; print *out; continue; continue; print *out; continue; continue; print *out
         continue",
        expect![[r#"
            +break @add
            +break @scale
            +run graph
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 1, add ()
            @add
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "scale" hit Breakpoint 2, scale ()
            @scale
            +print *out
            $1 = 1
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 1, add ()
            @add
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "scale" hit Breakpoint 2, scale ()
            @scale
            +print *out
            $2 = 2
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "sum" hit Breakpoint 1, add ()
            @add
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "scale" hit Breakpoint 2, scale ()
            @scale
            +print *out
            $3 = 4
            +continue
            result 8
            [Inferior exited normally]
        "#]],
    );
}
