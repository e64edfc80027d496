//! The ways into an OpenCL kernel, and what can be done there.

use expect_test::expect;

use super::{check, check_everywhere, opencl_program, session};
use crate::support::debugger::assert_in_order;
use crate::support::gpu::Gpu;

#[test]
fn step_enters_an_enqueued_kernel_and_finish_leaves_it() {
    check(
        &opencl_program(),
        "break @enqueue; run reverse; step; backtrace; next; next; step; backtrace; finish; finish; continue",
        expect![[r#"
            +break @enqueue
            +run reverse
            "kernels" hit Breakpoint 1, main ()
            @enqueue
            +step
            [Switching to (0,0,0)[0,0,0]]
            reverse ()
            int item = get_global_id(0), place = get_local_id(0);
            +backtrace
            #0  reverse ()
            +next
            tile[place] = numbers[item];
            +next
            spare[place] = twice(item); last = 77;
            +step
            twice ()
            return 2 * value;
            +backtrace
            #0  twice ()
            #1  reverse ()
            +finish
            reverse ()
            spare[place] = twice(item); last = 77;
            Value returned is $1 = 0
            +finish
            [Dispatch 1 has ended]
            [Switching to the host]
            +continue
            1063 1318
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn step_enters_a_task_and_leaves_by_its_end() {
    check(
        &opencl_program(),
        "break @task; run vectors; step; next 6; next",
        expect![[r#"
            +break @task
            +run vectors
            "kernels" hit Breakpoint 1, main ()
            @task
            +step
            [Switching to (0,0,0)[0,0,0]]
            vectors ()
            float4 colour = (float4)(0.5f, 1.5f, 2.5f, 3.5f);
            +next 6
            }
            +next
            [Wave (0,0,0)/0 has reached the end of its kernel]
            [Switching to the host]
        "#]],
    );
}

/// The compiler that builds the kernel has many methods of the same name.
#[test]
fn a_kernel_takes_a_breakpoint_before_it_is_built() {
    check_everywhere(
        &opencl_program(),
        "break reverse if get_global_id(0) == 70; run reverse; work-item; next 4; print item; print tile[60]@4
         print last; print *spare@3; set var spare[6] = 0; set var bonus = 5; next; print numbers[70]; delete; continue",
        expect![[r#"
            +break reverse if get_global_id(0) == 70
            +run reverse
            [Switching to (1,0,0)[6,0,0]]
            "reverse" hit Breakpoint 1, reverse ()
            int item = get_global_id(0), place = get_local_id(0);
            +work-item
            [Current work-item is 70: (1,0,0)[6,0,0] of dispatch 1]
            +next 4
            numbers[item] = tile[63 - place] + spare[place] + bonus;
            +print item
            $1 = 70
            +print tile[60]@4
            $2 = {124, 125, 126, 127}
            +print last
            $3 = 77
            +print *spare@3
            $4 = {128, 130, 132}
            +set var spare[6] = 0
            +set var bonus = 5
            +next
            }
            +print numbers[70]
            $5 = 126
            +delete
            +continue
            1063 1318
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_line_of_the_string_takes_a_breakpoint_in_every_run() {
    check(
        &opencl_program(),
        "break program1.cl:2 work-item 100; run reverse; print value; up; print tile[36]; list 5,6
         run reverse; print value",
        expect![[r#"
            +break program1.cl:2 work-item 100
            +run reverse
            [Switching to (1,0,0)[36,0,0]]
            "reverse" hit Breakpoint 1, twice ()
            return 2 * value;
            +print value
            $1 = 100
            +up
            #1  reverse ()
            spare[place] = twice(item); last = 77;
            +print tile[36]
            $2 = 100
            +list 5,6
            kernel void reverse(global int *numbers, local int *spare, int bonus) {
            local int tile[64], last;
            +run reverse
            [Switching to (1,0,0)[36,0,0]]
            "reverse" hit Breakpoint 1, twice ()
            return 2 * value;
            +print value
            $3 = 100
        "#]],
    );
}

#[test]
fn vectors_have_swizzles_and_literals() {
    check(
        &opencl_program(),
        "break program1.cl:21; run vectors; print colour; print colour.wzyx; print colour.rg * 2; print colour.hi.x
         print corner.zzx; print/d bytes.odd.lo; print/d bytes.sF0a; print corner.w; print colour.xq; print *own
         print *weight; print (uint)-1; print (int4)(corner.yx, 1.9, colour.y); print (float2)3; print (float2)(1, 2, 3)
         print sizeof(short3); set var colour.wx = (float2)(100, 200); print colour; continue",
        expect![[r#"
            +break program1.cl:21
            +run vectors
            [Switching to (0,0,0)[0,0,0]]
            "vectors" hit Breakpoint 1, vectors ()
            numbers[0] = colour.x + colour.w + *own + bytes.sf + same(*weight);
            +print colour
            $1 = {0.5, 1.5, 2.5, 3.5}
            +print colour.wzyx
            $2 = {3.5, 2.5, 1.5, 0.5}
            +print colour.rg * 2
            $3 = {1, 3}
            +print colour.hi.x
            $4 = 2.5
            +print corner.zzx
            $5 = {9, 9, 7}
            +print/d bytes.odd.lo
            $6 = {1, 3, 5, 7}
            +print/d bytes.sF0a
            $7 = {15, 0, 10}
            +print corner.w
            .w is beyond a vector of 3.
            +print colour.xq
            A vector has no component named xq.
            +print *own
            $8 = 7
            +print *weight
            $9 = 5
            +print (uint)-1
            $10 = 4294967295
            +print (int4)(corner.yx, 1.9, colour.y)
            $11 = {8, 7, 1, 1}
            +print (float2)3
            $12 = {3, 3}
            +print (float2)(1, 2, 3)
            A float2 needs 2 components, not 3.
            +print sizeof(short3)
            $13 = 8
            +set var colour.wx = (float2)(100, 200)
            +print colour
            $14 = {200, 1.5, 2.5, 100}
            +continue
            327 127
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn a_saved_capture_has_the_ids_that_the_kernel_sees() {
    let commands =
        "capture program1.cl:26 1000 * x + y; run plane; save capture 1 ids.csv; shell cat ids.csv";
    let seen = session(&Gpu::any(), &opencl_program(), commands);
    assert!(
        seen.contains("x,y,z,value\n100,200,0,100200\n") && seen.contains("\n117,203,0,117203\n"),
        "{seen}"
    );
}

/// The kernel stores three of the same answers, as the device library gives them.
#[test]
fn work_item_functions_know_offsets_and_partial_groups() {
    check_everywhere(
        &opencl_program(),
        "break program1.cl:26 if get_global_id(0) == 117 && get_global_id(1) == 203; run plane; print {x, y}
         print {get_global_offset(0), get_global_size(0), get_group_id(0), get_local_id(0), get_local_id(1)}
         print {get_enqueued_local_size(0), get_local_linear_id(), get_global_id(7), get_local_size(7)}
         print get_local_size(0) + 100 * get_num_groups(0) + 10000 * get_global_linear_id(); print get_work_dim()
         print get_global_id; print get_work_dim(0); continue",
        expect![[r#"
            +break program1.cl:26 if get_global_id(0) == 117 && get_global_id(1) == 203
            +run plane
            [Switching to (2,0,0)[1,3,0]]
            "plane" hit Breakpoint 1, plane ()
            if (x == 117 && y == 203)
            +print {x, y}
            $1 = {117, 203}
            +print {get_global_offset(0), get_global_size(0), get_group_id(0), get_local_id(0), get_local_id(1)}
            $2 = {100, 20, 2, 1, 3}
            +print {get_enqueued_local_size(0), get_local_linear_id(), get_global_id(7), get_local_size(7)}
            $3 = {8, 13, 0, 1}
            +print get_local_size(0) + 100 * get_num_groups(0) + 10000 * get_global_linear_id()
            $4 = 770304
            +print get_work_dim()
            $5 = 2
            +print get_global_id
            get_global_id is called as in get_global_id(0).
            +print get_work_dim(0)
            get_work_dim is called as in get_work_dim().
            +continue
            770304 127
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn waves_are_stepped_in_place_across_a_barrier() {
    check_everywhere(
        &opencl_program(),
        "set displaced-stepping off; break program1.cl:8 work-item 70; break program1.cl:10 if item < 0; run reverse
         next 3; print tile[63]; break program1.cl:12 work-item 71; continue; print numbers[71]; continue",
        expect![[r#"
            +set displaced-stepping off
            +break program1.cl:8 work-item 70
            +break program1.cl:10 if item < 0
            +run reverse
            [Switching to (1,0,0)[6,0,0]]
            "reverse" hit Breakpoint 1, reverse ()
            tile[place] = numbers[item];
            +next 3
            numbers[item] = tile[63 - place] + spare[place] + bonus;
            +print tile[63]
            $1 = 127
            +break program1.cl:12 work-item 71
            +continue
            "reverse" hit Breakpoint 3, reverse ()
            }
            +print numbers[71]
            $2 = 1262
            +continue
            1063 1318
            [Inferior exited normally]
        "#]],
    );
}

#[test]
fn multi_watch_shows_every_work_item() {
    let commands = "break program1.cl:11; run reverse; multi-watch tile[63 - place] + get_global_id(0)";
    assert_in_order(
        &session(&Gpu::any(), &opencl_program(), commands),
        &["128 work-items of reverse", "min 63 at (0,0,0), max 191 at (64,0,0), mean 127,"],
    );
}

#[test]
fn step_enters_the_kernel_from_an_api_breakpoint() {
    let seen = session(&Gpu::any(), &opencl_program(), "break clEnqueueNDRangeKernel; run reverse; step");
    assert_in_order(&seen, &["+step", "[Switching to (0,0,0)[0,0,0]]", "int item = get_global_id(0)"]);
}
