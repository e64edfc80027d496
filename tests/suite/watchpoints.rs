//! Watchpoints on the host and the GPU, and catchpoints.

use expect_test::expect;

use crate::run_control::control;
use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::gpu::Gpu;

#[test]
fn a_watchpoint_stops_at_each_change_and_survives_a_second_run() {
    Debugger::on(&control()).check(
        "watch total; run change; continue; condition 1 total > 1; run; info watchpoints; continue",
        expect![[r#"
            +watch total
            Hardware watchpoint 1: total
            +run change

            Hardware watchpoint 1: total

            Old value = 0
            New value = 1
            change () at control.cpp:36
            36	    total = 1;
            +continue

            Hardware watchpoint 1: total

            Old value = 1
            New value = 5
            change () at control.cpp:38
            38	    *cursor = 5;
            +condition 1 total > 1
            +run

            Hardware watchpoint 1: total

            Old value = 1
            New value = 5
            change () at control.cpp:38
            38	    *cursor = 5;
            +info watchpoints
            Num     Type           Disp Enb Address            What
            1       hw watchpoint  keep y                      total
            	stop only if total > 1
            	breakpoint already hit 1 time
            +continue
            total=5
            [Inferior 1 (process PID) exited normally]
        "#]],
    );
}

#[test]
fn a_watchpoint_follows_a_pointer_unless_it_is_on_a_location() {
    Debugger::on(&control()).check(
        "break change; run change; watch *cursor; continue; continue; continue; delete 2; run; watch -l *cursor; \
         continue; continue",
        expect![[r#"
            +break change
            Breakpoint 1 at 0xADDRESS: file control.cpp, line 35.
            +run change

            Breakpoint 1, change () at control.cpp:35
            35	    total = 1; // @first_write
            +watch *cursor
            Hardware watchpoint 2: *cursor
            +continue

            Hardware watchpoint 2: *cursor

            Old value = 0
            New value = 5
            change () at control.cpp:39
            39	    cursor++;
            +continue

            Hardware watchpoint 2: *cursor

            Old value = 5
            New value = 0
            change () at control.cpp:40
            40	    *cursor = 6;
            +continue

            Hardware watchpoint 2: *cursor

            Old value = 0
            New value = 6
            change () at control.cpp:41
            41	    count_to(2);
            +delete 2
            +run

            Breakpoint 1, change () at control.cpp:35
            35	    total = 1; // @first_write
            +watch -l *cursor
            Hardware watchpoint 3: -location *cursor
            +continue

            Hardware watchpoint 3: -location *cursor

            Old value = 0
            New value = 5
            change () at control.cpp:39
            39	    cursor++;
            +continue
            total=5
            [Inferior 1 (process PID) exited normally]
        "#]],
    );
}

#[test]
fn a_watchpoint_on_a_local_ends_with_its_frame() {
    Debugger::on(&control()).check(
        "tbreak @counting; run change; watch count; continue; next; continue; continue; info watchpoints",
        expect![[r#"
            +tbreak control.cpp:29
            Temporary breakpoint 1 at 0xADDRESS: file control.cpp, line 29.
            +run change

            Temporary breakpoint 1, count_to (limit=2) at control.cpp:29
            29	    while (count < limit) // @counting
            +watch count
            Hardware watchpoint 2: count
            +continue

            Hardware watchpoint 2: count

            Old value = 0
            New value = 1
            count_to (limit=2) at control.cpp:29
            29	    while (count < limit) // @counting
            +next
            30	        count++;
            +continue

            Hardware watchpoint 2: count

            Old value = 1
            New value = 2
            count_to (limit=2) at control.cpp:29
            29	    while (count < limit) // @counting
            +continue

            Watchpoint 2 deleted because the program has left the block in
            which its expression is valid.
            change () at control.cpp:42
            42	    printf("total=%d\n", total); // @report
            +info watchpoints
            No watchpoints.
        "#]],
    );
}

#[test]
fn reads_and_accesses_are_watched() {
    Debugger::on(&control()).check(
        "break change; run change; rwatch total; continue; delete 2; awatch total; continue; continue",
        expect![[r#"
            +break change
            Breakpoint 1 at 0xADDRESS: file control.cpp, line 35.
            +run change

            Breakpoint 1, change () at control.cpp:35
            35	    total = 1; // @first_write
            +rwatch total
            Hardware read watchpoint 2: total
            +continue

            Hardware read watchpoint 2: total

            Value = 1
            change () at control.cpp:37
            37	    total += square(2); // @second_write
            +delete 2
            +awatch total
            Hardware access (read/write) watchpoint 3: total
            +continue

            Hardware access (read/write) watchpoint 3: total

            Value = 1
            0xADDRESS in change () at control.cpp:37
            37	    total += square(2); // @second_write
            +continue

            Hardware access (read/write) watchpoint 3: total

            Old value = 1
            New value = 5
            change () at control.cpp:38
            38	    *cursor = 5;
        "#]],
    );
}

#[test]
fn what_the_hardware_cannot_watch_is_refused_and_takes_no_number() {
    Debugger::on(&control())
        .check("break change; run change; watch large; watch 5; watch $rax; watch cells", expect![[r#"
            +break change
            Breakpoint 1 at 0xADDRESS: file control.cpp, line 35.
            +run change

            Breakpoint 1, change () at control.cpp:35
            35	    total = 1; // @first_write
            +watch large
            The processor can watch 4 aligned pieces of up to 8 bytes in all; watch less, or delete a watchpoint.
            +watch 5
            Cannot watch constant value `5'.
            +watch $rax
            Only memory can be watched, and this is in a register.
            +watch cells
            Hardware watchpoint 2: cells
        "#]]);
}

#[test]
fn catchpoints_stop_at_their_events() {
    let cases: [(&str, &[&str]); 7] = [
        (
            "catch throw; tcatch catch; run escapes; continue",
            &["Catchpoint 1 (exception thrown), ", "Temporary catchpoint 2 (exception caught), "],
        ),
        (
            "catch syscall write; run change; continue",
            &["(call to syscall write), ", "total=5\n", "(returned from syscall write), "],
        ),
        (
            "catch load libresolv; tcatch unload; run libraries; continue; continue; continue",
            &[
                "Catchpoint 1 (load)\n",
                "Catchpoint 1\n  Inferior loaded /",
                "Temporary catchpoint 2\n  Inferior unloaded /",
                "libresolv.so.2\n",
                "Catchpoint 1\n  Inferior loaded /",
                "exited normally",
            ],
        ),
        ("catch load (", &["Invalid regular expression: ("]),
        ("catch signal SIGUSR1; run signals; continue", &["Catchpoint 1 (signal SIGUSR1), ", "handled=1\n"]),
        (
            "catch vfork; run vfork; continue",
            &["Catchpoint 1 (vforked process PID), ", "total=5\n", "exited normally"],
        ),
        (
            "catch fork; catch exec; run fork; set follow-fork-mode child; continue",
            &["Catchpoint 1 (forked process PID), ", "Catchpoint 2 (exec'd BUILD/control), "],
        ),
    ];
    for (commands, expected) in cases {
        assert_in_order(&Debugger::on(&control()).transcript(commands), expected);
    }
}

/// Each change that the watchpoints reported, as `old>new`.
fn changes(gpu: &Gpu, commands: &str) -> String {
    let program = gpu.build("watch.hip", "-O0");
    let output = Debugger::on_gpu(gpu, &program).transcript(commands);
    assert!(output.contains("last=2127\n"), "{output}");
    let values = |prefix| output.lines().filter_map(move |line| line.strip_prefix(prefix));
    let changes = values("Old value = ").zip(values("New value = ")).map(|(old, new)| format!("{old}>{new}"));
    changes.collect::<Vec<_>>().join(" ")
}

#[test]
fn watchpoint_basic() {
    let commands = "watch launches; run; tbreak @allocated; continue; watch -l out[70]; continue; continue; \
                    disable 3; continue; enable 3; delete 1; continue";
    for gpu in Gpu::each() {
        assert_eq!(changes(&gpu, commands), "0>-1 0>1070 -1>1 1>2");
    }
}

#[test]
fn watchpoint_at_end_of_shader() {
    let commands = "tbreak @own; run; watch -l out[127]; continue; continue; continue";
    assert_eq!(changes(&Gpu::any(), commands), "0>1127 1127>2127");
}

#[test]
fn aspace_watchpoint() {
    for gpu in Gpu::each() {
        let commands =
            "tbreak @own; run; lane 5; watch own; lane 9; continue; continue; continue; delete; continue";
        assert_eq!(
            changes(&gpu, commands),
            "{0, 0, 0}>{0, 6, 0} {0, 6, 0}>{0, 106, 0} {0, 106, 0}>{0, 106, 7}"
        );
    }
}

#[test]
fn lds_and_reads_cannot_be_watched_on_a_gpu() {
    let gpu = Gpu::any();
    let program = gpu.build("watch.hip", "-O0");
    let output = Debugger::on_gpu(&gpu, &program)
        .transcript("tbreak @own; run; watch *(int *) local#0; rwatch own[0]");
    assert!(output.contains("local#0x0 cannot be watched, since it has no global address."), "{output}");
    assert!(output.contains("Only writes can be watched on a GPU."), "{output}");
}
