//! From the host into a kernel, and out again.

use expect_test::expect;

use super::{check, check_also_optimised, check_without_debug_information};

#[test]
fn step_on_a_launch_lands_on_the_kernels_first_line() {
    check_also_optimised(
        "break @launch; run branches; step; work-item; delete; continue",
        expect![[r#"
            +break @launch
            +run branches
            "work_items" hit Breakpoint 1, main ()
            @launch
            +step
            [Switching to (0,0,0)[0,0,0]]
            branches ()
            @first
            +work-item
            [Current work-item is 0: (0,0,0)[0,0,0] of dispatch 1]
            +delete
            +continue
            11000 11104 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn step_enters_its_own_launch_and_not_an_earlier_one() {
    check(
        "break @second; run launches; step; print amount",
        expect![[r#"
            +break @second
            +run launches
            "work_items" hit Breakpoint 1, main ()
            @second
            +step
            [Switching to (0,0,0)[0,0,0]]
            add ()
            @add
            +print amount
            $1 = 20
        "#]],
    );
}

#[test]
fn step_on_a_launch_that_fails_stays_on_the_host() {
    check(
        "break @refused; run refused; step; next",
        expect![[r#"
            +break @refused
            +run refused
            "work_items" hit Breakpoint 1, main ()
            @refused
            +step
            puts(hipGetErrorName(hipGetLastError()));
            +next
            hipErrorInvalidValue
            } else if (mode == "reverse") {
        "#]],
    );
}

#[test]
fn next_on_a_launch_stays_on_the_host() {
    check(
        "break @launch; run branches; next; continue",
        expect![[r#"
            +break @launch
            +run branches
            "work_items" hit Breakpoint 1, main ()
            @launch
            +next
            } else if (mode == "partial") {
            +continue
            11000 11104 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn finish_in_a_kernel_runs_the_dispatch_to_its_end_and_stops_on_the_host() {
    check(
        "break @add work-item 0; run turns; delete; break @added if blockIdx.x > 0; finish; print out[65535]",
        expect![[r#"
            +break @add work-item 0
            +run turns
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Breakpoint 1, add ()
            @add
            +delete
            +break @added if blockIdx.x > 0
            +finish
            [Dispatch 1 has ended]
            [Switching to the host]
            main ()
            @synchronize
            +print out[65535]
            $1 = 1
        "#]],
    );
}

#[test]
fn finish_holds_the_launches_that_are_queued_behind() {
    check(
        "break @synchronize; run queued; tbreak @wait; continue; set var out[1] = 1; finish; print out[0]; continue",
        expect![[r#"
            +break @synchronize
            +run queued
            "work_items" hit Breakpoint 1, main ()
            @synchronize
            +tbreak @wait
            +continue
            [Switching to (0,0,0)[0,0,0]]
            "handshake" hit Temporary breakpoint 2, handshake ()
            @wait
            +set var out[1] = 1
            +finish
            [Dispatch 1 has ended]
            [Switching to the host]
            main ()
            @synchronize
            +print out[0]
            $1 = 1
            +continue
            1021 1021 0
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn finish_in_a_kernel_needs_no_debug_information() {
    check_without_debug_information(
        "tbreak add; run turns; finish; continue",
        expect![[r#"
            +tbreak add
            +run turns
            [Switching to (0,0,0)[0,0,0]]
            "add" hit Temporary breakpoint 1, add(int*, int) ()
            +finish
            [Dispatch 1 has ended]
            [Switching to the host]
            main ()
            +continue
            1 1 1
            [Inferior exited normally]
        "#]],
    );
}
