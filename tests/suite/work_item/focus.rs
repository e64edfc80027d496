//! Selecting work-items, lanes and GPUs.

use expect_test::expect;

use super::{SOURCE, check, check_also_optimised, check_without_debug_information};
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::outline::outline;
use crate::support::terminal::Terminal;

#[test]
fn a_work_item_is_selected_by_either_kind_of_coordinates() {
    check(
        "break @coordinates; run coordinates; work-item (2,1,1)[7,3,1]; print x * 100 + y * 10 + z; work-item
         work-item 9,5; info locals; work-item (1); set $x = 17; work-item $x + 1, 0, 3; work-item",
        expect![[r#"
            +break @coordinates
            +run coordinates
            [Switching to (0,0,0)[0,0,0]]
            "coordinates" hit Breakpoint 1, coordinates ()
            @coordinates
            +work-item (2,1,1)[7,3,1]
            [Switching to (2,1,1)[7,3,1]]
            #0  coordinates ()
            @coordinates
            +print x * 100 + y * 10 + z
            $1 = 2373
            +work-item
            [Current work-item is 23,7,3: (2,1,1)[7,3,1] of dispatch 1]
            +work-item 9,5
            [Switching to (1,1,0)[1,1,0]]
            #0  coordinates ()
            @coordinates
            +info locals
            x = 9
            y = 5
            z = 0
            +work-item (1)
            [Switching to (1,0,0)[0,0,0]]
            #0  coordinates ()
            @coordinates
            +set $x = 17
            +work-item $x + 1, 0, 3
            [Switching to (2,0,1)[2,0,1]]
            #0  coordinates ()
            @coordinates
            +work-item
            [Current work-item is 18,0,3: (2,0,1)[2,0,1] of dispatch 1]
        "#]],
    );
}

#[test]
fn a_work_item_outside_the_grid_is_an_error_that_gives_the_grid() {
    check(
        "work-item 1; break @coordinates; run coordinates; work-item 24; work-item (0,0,0)[8,0,0]; work-item (0,2)
         work-item 1,2,3,4; work-item -1; work-item (1,)[2]; thread apply 1 -q work-item",
        expect![[r#"
            +work-item 1
            No kernel is running; stop in one first, as "catch launch" does.
            +break @coordinates
            +run coordinates
            [Switching to (0,0,0)[0,0,0]]
            "coordinates" hit Breakpoint 1, coordinates ()
            @coordinates
            +work-item 24
            Work-item 24 is outside the grid of [24,8,4] work-items: [3,2,2] work-groups of [8,4,2].
            +work-item (0,0,0)[8,0,0]
            Work-item (0,0,0)[8,0,0] is outside the grid of [24,8,4] work-items: [3,2,2] work-groups of [8,4,2].
            +work-item (0,2)
            Work-item (0,2,0)[0,0,0] is outside the grid of [24,8,4] work-items: [3,2,2] work-groups of [8,4,2].
            +work-item 1,2,3,4
            A work-item is X[,Y[,Z]], or (GX,GY,GZ)[IX,IY,IZ] for a position in a work-group.
            +work-item -1
            The number -1 is out of range.
            +work-item (1,)[2]
            A work-item is X[,Y[,Z]], or (GX,GY,GZ)[IX,IY,IZ] for a position in a work-group.
            +thread apply 1 -q work-item
            No work-item is selected.
        "#]],
    );
}

#[test]
fn a_work_item_that_is_not_resident_is_run_to() {
    check_also_optimised(
        "tbreak add; run turns; work-item 65000; break @added; work-item -run 65000; work-item; work-item 3; work-item -run 3
         delete; continue",
        expect![[r#"
            +tbreak add
            +run turns
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Temporary breakpoint 1, add ()
            @add
            +work-item 65000
            Work-item 65000 is not on the GPU now: it has probably not begun.  "work-item -run 65000" runs until it is.
            +break @added
            +work-item -run 65000
            [Switching to (253,0,0)[232,0,0]]
            add ()
            @add
            +work-item
            [Current work-item is 65000: (253,0,0)[232,0,0] of dispatch 1]
            +work-item 3
            Work-item 3 is not on the GPU now: it has probably finished.  "work-item -run 3" runs until it is.
            +work-item -run 3
            [Dispatch 1 has ended; work-item 3 had finished already]
            [Switching to the host]
            main ()
            @synchronize
            +delete
            +continue
            1 1 1
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_work_item_needs_no_debug_information() {
    check_without_debug_information(
        "tbreak add; run turns; work-item 200; print threadIdx.x; work-item -run (250)[9]; print blockIdx.x; stepi 3; work-item
         continue",
        expect![[r#"
            +tbreak add
            +run turns
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Temporary breakpoint 1, add(int*, int) ()
            +work-item 200
            [Switching to (0,0,0)[200,0,0]]
            #0  add(int*, int) ()
            +print threadIdx.x
            $1 = 200
            +work-item -run (250)[9]
            [Switching to (250,0,0)[9,0,0]]
            add(int*, int) ()
            +print blockIdx.x
            $2 = 250
            +stepi 3
            add(int*, int) ()
            +work-item
            [Current work-item is 64009: (250,0,0)[9,0,0] of dispatch 1]
            +continue
            1 1 1
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn each_wave_keeps_its_lane_and_each_gpu_its_work_item() {
    check(
        "break @start; run branches; work-item 5; set $one = $_thread; work-item 200; next; thread 1.1; thread 1.-1; thread $one
         thread 1.-2",
        expect![[r#"
            +break @start
            +run branches
            [Switching to (0,0,0)[0,0,0]]
            "branches" hit Breakpoint 1, branches ()
            @start
            +work-item 5
            [Switching to (0,0,0)[5,0,0]]
            #0  branches ()
            @start
            +set $one = $_thread
            +work-item 200
            [Switching to (1,0,0)[72,0,0]]
            #0  branches ()
            @start
            +next
            @if
            +thread 1.1
            [Switching to the host]
            +thread 1.-1
            [Switching to (1,0,0)[72,0,0]]
            #0  branches ()
            @if
            +thread $one
            [Switching to (0,0,0)[5,0,0]]
            #0  branches ()
            @start
            +thread 1.-2
            Unknown thread 1.-2.
        "#]],
    );
}

#[test]
fn selecting_an_inactive_lane_warns() {
    check(
        "break @odd work-item 1; run branches; lane 2; lane 3; work-item 4",
        expect![[r#"
            +break @odd work-item 1
            +run branches
            [Switching to (0,0,0)[1,0,0]]
            "branches" hit Breakpoint 1, branches ()
            @odd
            +lane 2
            warning: Current lane is inactive.
            [Switching to (0,0,0)[2,0,0]]
            #0  branches ()
            @odd
            +lane 3
            [Switching to (0,0,0)[3,0,0]]
            #0  branches ()
            @odd
            +work-item 4
            warning: Current lane is inactive.
            [Switching to (0,0,0)[4,0,0]]
            #0  branches ()
            @odd
        "#]],
    );
}

#[test]
fn the_prompt_offers_to_run_until_a_work_item_is_resident() {
    let gpu = Gpu::any();
    let program = gpu.build(SOURCE, "-O2");
    let mut debugger =
        Debugger::on_gpu(&gpu, &program).flags(["--no-tui", "-ex", "tbreak add", "-ex", "run turns"]);
    let terminal = Terminal::start(debugger.command(), 200, 50);
    terminal.wait_for("(wavebreak)");
    terminal.enter("work-item 40000");
    terminal.wait_for("Work-item 40000 is not on the GPU now: it has probably not begun. Run until it is?");
    terminal.enter("y");
    terminal.wait_for("(156,0,0)[64,0,0])]");
}

#[test]
fn each_gpu_is_a_thread_with_a_negative_id() {
    let gpu = Gpu::simulated("gfx90a").with(&["--gpus", "2"]);
    let commands = "break @synchronize; run gpus; thread 1.-1; work-item 5; thread 1.-2; work-item 9; thread -1; thread -2";
    let seen = outline(&gpu, &gpu.build(SOURCE, "-O0"), commands);
    let switches: String = seen.split_inclusive('\n').filter(|line| line.starts_with(['+', '['])).collect();
    expect![[r#"
        +break @synchronize
        +run gpus
        +thread 1.-1
        [Switching to (0,0,0)[0,0,0]]
        +work-item 5
        [Switching to (0,0,0)[5,0,0]]
        +thread 1.-2
        [Switching to (0,0,0)[0,0,0]]
        +work-item 9
        [Switching to (0,0,0)[9,0,0]]
        +thread -1
        [Switching to (0,0,0)[5,0,0]]
        +thread -2
        [Switching to (0,0,0)[9,0,0]]
    "#]]
    .assert_eq(&switches);
}

#[test]
fn the_lanes_of_a_partial_wave_are_active_inactive_or_unused() {
    let commands = r"break @odd work-item 67; run partial; print $_lane_count; info lanes; info lanes -all 4-5
                     lane apply all -active -q print id; lane apply all -inactive -q print id; lane -1; lane 64
                     thread find \[68,0,0\]; thread apply 1 -q print $_lane_count";
    check(
        commands,
        expect![[r#"
        +break @odd work-item 67
        +run partial
        [Switching to (0,0,0)[67,0,0]]
        "branches" hit Breakpoint 1, branches ()
        @odd
        +print $_lane_count
        $1 = 5
        +info lanes
          Id  State Target Id  Frame
          0  I  AMDGPU Lane 0 (0,0,0)[64,0,0] (inactive)
          1  A  AMDGPU Lane 1 (0,0,0)[65,0,0] branches ()
          2  I  AMDGPU Lane 2 (0,0,0)[66,0,0] (inactive)
        * 3  A  AMDGPU Lane 3 (0,0,0)[67,0,0] branches ()
          4  I  AMDGPU Lane 4 (0,0,0)[68,0,0] (inactive)
        +info lanes -all 4-5
          Id  State Target Id  Frame
          4  I  AMDGPU Lane 4 (0,0,0)[68,0,0] (inactive)
          5  U  AMDGPU Lane 5 (0,0,0)[0,0,1]  (unused)
        +lane apply all -active -q print id
        $2 = 65
        $3 = 67
        +lane apply all -inactive -q print id
        $4 = 64
        $5 = 66
        $6 = 68
        +lane -1
        Lane -1 does not exist on this thread.
        +lane 64
        Lane 64 does not exist on this thread.
        +thread find \[68,0,0\]
        Lane 4 has target id 'AMDGPU Lane 4 (0,0,0)[68,0,0]'
        +thread apply 1 -q print $_lane_count
        $7 = 0
    "#]],
    );
}
