//! Breakpoints for some lanes, one work-item or one launch.

use expect_test::expect;

use super::{SOURCE, check, check_also_optimised, check_without_debug_information};
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;

#[test]
fn a_condition_is_tried_in_each_active_lane_and_the_stop_names_those_where_it_held() {
    for (architecture, lanes) in [("gfx90a", "[33 35 63]"), ("gfx1100", "[1 3 31]")] {
        let gpu = Gpu::simulated(architecture);
        let seen = Debugger::on_gpu(&gpu, &gpu.build(SOURCE, "-O0"))
            .transcript("break @odd if (id >= 32 && id <= 36) || id == 63; run branches; print id");
        assert!(seen.contains(&format!("hit Breakpoint 1, with lanes {lanes}, branches")), "{seen}");
        assert!(seen.ends_with("$1 = 33\n"), "{seen}");
    }
}

#[test]
fn a_breakpoint_for_one_work_item_stops_only_where_that_is_active() {
    check_also_optimised(
        "break @even work-item 201; break @odd work-item (1,0,0)[73,0,0]; run branches; work-item; continue",
        expect![[r#"
            +break @even work-item 201
            +break @odd work-item (1,0,0)[73,0,0]
            +run branches
            [Switching to (1,0,0)[73,0,0]]
            "branches" hit Breakpoint 2, branches ()
            @odd
            +work-item
            [Current work-item is 201: (1,0,0)[73,0,0] of dispatch 1]
            +continue
            11000 11104 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_breakpoint_for_one_launch_counts_launches_that_never_reach_it() {
    check(
        "break @large launch 3 work-item 100; run launches; print amount; continue; run; print amount",
        expect![[r#"
            +break @large launch 3 work-item 100
            +run launches
            [Switching to (0,0,0)[100,0,0]]
            "add" hit Breakpoint 1, add ()
            @large
            +print amount
            $1 = 300
            +continue
            2321 2321 0
            [Inferior exited normally]
            +run
            [Switching to (0,0,0)[100,0,0]]
            "add" hit Breakpoint 1, add ()
            @large
            +print amount
            $2 = 300
        "#]],
    );
}

#[test]
fn launches_are_counted_from_the_one_under_way_when_the_breakpoint_is_set() {
    check(
        "tbreak @added; run launches; break add launch 2; continue; print amount",
        expect![[r#"
            +tbreak @added
            +run launches
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Temporary breakpoint 1, add ()
            @added
            +break add launch 2
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Breakpoint 2, add ()
            @add
            +print amount
            $1 = 20
        "#]],
    );
}

#[test]
fn limits_are_listed_saved_and_checked() {
    check(
        "break @odd work-item (1)[2,3] launch 4 if id > 1; tcatch launch add; info breakpoints; save breakpoints saved
         shell cat saved; break add launch 0; break add work-item 1,; catch launch halve",
        expect![[r#"
            +break @odd work-item (1)[2,3] launch 4 if id > 1
            +tcatch launch add
            Catchpoint 2 (launch add)
            +info breakpoints
            Num     Type           Disp Enb Address            What
            1       breakpoint     keep y   <PENDING>          in branches(int volatile*) at @odd (waiting for device code)
            	stop only if id > 1
            	stop only in work-item (1,0,0)[2,3,0]
            	stop only in launch 4
            2       catchpoint     del  y                      launch add
            +save breakpoints saved
            +shell cat saved
            break @odd work-item (1,0,0)[2,3,0] launch 4
              condition $bpnum id > 1
            tcatch launch add
            +break add launch 0
            Launches are counted from 1.
            +break add work-item 1,
            A work-item is X[,Y[,Z]], or (GX,GY,GZ)[IX,IY,IZ] for a position in a work-group.
            +catch launch halve
            No kernel named "halve".  To wait for a library, "set breakpoint pending on".
        "#]],
    );
}

#[test]
fn catch_launch_stops_once_in_every_launch() {
    check_also_optimised(
        "catch launch; run launches; continue; continue; continue; continue",
        expect![[r#"
            +catch launch
            Catchpoint 1 (launch)
            +run launches
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Catchpoint 1 (launch), add ()
            @add
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "reverse" hit Catchpoint 1 (launch), reverse ()
            @fill
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Catchpoint 1 (launch), add ()
            @add
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Catchpoint 1 (launch), add ()
            @add
            +continue
            2321 2321 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn catch_launch_stops_once_in_a_grid_that_runs_in_turns() {
    let gpu = Gpu::any();
    let seen =
        Debugger::on_gpu(&gpu, &gpu.build(SOURCE, "-O0")).transcript("catch launch add; run turns; continue");
    assert_eq!(seen.matches("hit Catchpoint 1 (launch)").count(), 1, "{seen}");
    assert!(seen.ends_with("exited normally]\n"), "{seen}");
}

#[test]
fn launches_are_caught_and_counted_without_debug_information() {
    check_without_debug_information(
        "catch launch reverse; break add launch 3 work-item 70; run launches; continue; continue",
        expect![[r#"
            +catch launch reverse
            Catchpoint 1 (launch reverse)
            +break add launch 3 work-item 70
            +run launches
            [Switching to (0,0,0)[0,0,0]]
            "reverse" hit Catchpoint 1 (launch), reverse(int volatile*) ()
            +continue
            [Switching to (0,0,0)[70,0,0]]
            "add" hit Breakpoint 2, add(int*, int) ()
            +continue
            2321 2321 0
            [Inferior exited normally]
        "#]],
    );
}
