//! Counts are exact, whatever the program and the user do, and the program comes to no harm.

use std::fs;

use expect_test::expect;

use super::{calls_by_context, counts_in, hip, opencl, opengl, quiet};
use crate::support::debugger::{Debugger, WAVEBREAK, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::node::Node;

const SLOW: &str = "by breakpoints";

#[test]
fn calls_types_and_batches_are_shown_in_total_and_by_frame() {
    quiet(&opengl()).flags(["--api-stats"]).check(
        "run; info api; info api calls 1; info api types; info api batches; info api calls 2",
        expect![[r#"
            +run
            [Inferior 1 (process PID) exited normally]
            +info api
            56 calls and 3 frames in all contexts.
            Num Calls Context
            1   49    OpenGL context 0xADDRESS
                7     none, or one from before counting began
            +info api calls 1
            49 calls and 3 frames in context 1 (OpenGL context 0xADDRESS).
            Function              Calls Share Last frame Average Types
            glColor3f             9     18.4% 3          3.0     vertex, deprecated
            glVertex2i            9     18.4% 3          3.0     vertex, deprecated
            glDrawArrays          6     12.2% 3          2.0     draw
            eglSwapBuffers        3     6.1%  1          1.0     synchronise
            glBegin               3     6.1%  1          1.0     draw, deprecated
            glClear               3     6.1%  1          1.0     draw
            glDrawArraysInstanced 3     6.1%  1          1.0     draw
            glDrawElements        3     6.1%  1          1.0     draw
            glEnd                 3     6.1%  1          1.0     draw, deprecated
            glMultiDrawArrays     3     6.1%  1          1.0     draw
            glVertexPointer       3     6.1%  1          1.0     state change, deprecated
            glFinish              1     2.0%  0          0.0     synchronise
            +info api types
            56 calls and 3 frames in all contexts.
            Type         Calls Share Last frame Average
            deprecated   27    48.2% 9          9.0
            draw         24    42.9% 9          8.0
            vertex       18    32.1% 6          6.0
            state change 5     8.9%  1          1.7
            synchronise  4     7.1%  1          1.0
            get          2     3.6%  0          0.7
            resource     2     3.6%  0          0.7
            other        1     1.8%  0          0.3
            +info api batches
            56 calls and 3 frames in all contexts.
            Style and size Batches Share Last frame Average Vertices Share Last frame Average
            immediate 3    3       12.5% 1          1.0     9        1.5%  3          3.0
            arrays 36-42   6       25.0% 3          2.0     228      38.0% 117        76.0
            indexed 6      3       12.5% 1          1.0     18       3.0%  6          6.0
            instanced 100  3       12.5% 1          1.0     300      50.0% 100        100.0
            multi-draw 3   6       25.0% 2          2.0     18       3.0%  6          6.0
            multi-draw 9   3       12.5% 1          1.0     27       4.5%  9          9.0
            +info api calls 2
            No context number 2; calls have been counted in 1.
        "#]],
    );
}

#[test]
fn nothing_is_counted_or_mapped_until_that_is_asked_for() {
    let output = quiet(&opengl()).transcript(
        "tbreak eglSwapBuffers; run; info api calls; info proc mappings; set api-stats on; finish frame; reset api-stats
         finish frame; set api-stats off; info proc mappings; continue; info api calls",
    );
    assert_in_order(
        &output,
        &[
            "API calls are not being counted",
            "+set api-stats on",
            "17 calls and 1 frame in all contexts; counting is off.",
        ],
    );
    let (before, after) = output.split_once("+set api-stats on").unwrap();
    assert!(!before.contains("wavebreak-calls") && after.contains("wavebreak-calls"), "{output}");
}

#[test]
fn a_frame_can_end_at_any_function_and_the_numbers_can_be_saved() {
    let program = opengl();
    let mut debugger = quiet(&program).flags(["--api-stats"]);
    let output = debugger.transcript(
        "set frame-terminators draw_scene glFinish; run; save api-stats all.csv; save api-stats 1 one.json; save api-stats x.txt",
    );
    assert!(output.contains("Name a file that ends in .csv or .json."), "{output}");
    let read = |name| fs::read_to_string(debugger.directory().join(name)).unwrap();
    assert_in_order(
        &read("all.csv"),
        &[
            "table,name,types,smallest,largest,total,share,last_frame,frame_average\n",
            "calls,glColor3f,vertex;deprecated,,,9,",
            "vertices,arrays,,36,42,228,0.38,117,57\n",
        ],
    );
    let json: serde_json::Value = serde_json::from_str(&read("one.json")).unwrap();
    assert_eq!([&json["frames"], &json["all_calls"]["total"], &json["all_calls"]["last_frame"]], [4, 49, 18]);
}

/// The program's signal handler fails it if it ever finds itself on top of our code.
#[test]
fn threads_with_contexts_of_their_own_are_counted_exactly_amid_signals_and_stops() {
    let output = quiet(&opengl()).flags(["--api-stats"]).transcript(
        "break glMultiDrawArrays; ignore 1 150; run threads; thread apply all backtrace; next 5; delete
         continue; info api; info api calls; info api batches",
    );
    assert!(output.contains("exited normally") && !output.contains(SLOW), "{output}");
    assert!(!output.contains("Backtrace stopped"), "{output}");
    assert_eq!(calls_by_context(&output, "OpenGL"), [60_200, 120_400, 180_600, 240_800]);
    let counts = &counts_in(&output)[0];
    assert_eq!(
        [counts["glLineWidth"], counts["eglGetError"], counts["glMultiDrawArrays"]],
        [400_000, 200_000, 2000]
    );
    assert_in_order(&output, &["multi-draw 0   10000 "]);
}

#[test]
fn a_counted_function_can_be_stopped_in_stepped_through_and_read() {
    let output = quiet(&opengl()).flags(["--api-stats"]).transcript(
        "tbreak main; run; x/8xb glDrawArrays; break @arrays if frame == 1; continue; x/8xb glDrawArrays
         stepi 30; delete; tbreak *(char *)eglSwapBuffers + 1; continue; tbreak glColor3f; continue; stepi; continue
         info api calls",
    );
    let bytes: Vec<_> = output.lines().filter(|line| line.contains("<glDrawArrays>:")).collect();
    assert!(matches!(bytes[..], [before, after] if before == after), "{output}");
    let counts = &counts_in(&output)[0];
    assert_eq!(
        [counts["glDrawArrays"], counts["eglSwapBuffers"], counts["glColor3f"]],
        [6, 3, 9],
        "{output}"
    );
}

#[test]
fn counting_survives_fork_dlclose_exec_and_a_sudden_end() {
    let output = quiet(&opengl()).flags(["--api-stats"]).transcript("run offspring; info api calls");
    assert_in_order(&output, &["child 7, shell 3", "SIGKILL"]);
    assert_eq!(counts_in(&output), [[("eglGetError".into(), 25), ("glFlush".into(), 6)].into()]);
}

#[test]
fn a_program_that_restricts_its_system_calls_is_counted_by_breakpoints() {
    let output = quiet(&opengl()).flags(["--api-stats"]).transcript("run confined; info api calls");
    assert_in_order(&output, &["exited normally", "glFlush  20 ", SLOW, "restricts its system calls"]);
}

#[test]
fn an_attached_program_is_counted_and_runs_on_after_the_detach() {
    let (program, mut node) = (opengl(), Node::with(&Gpu::any()));
    let job = node.start([program.path.to_str().unwrap(), "until-told"]);
    job.wait_for("ready");
    let (pid, stop) = (job.pid.to_string(), format!("break opengl.c:{}", program.line("last_calls")));
    let commands = ["set api-stats on", "set var is_told = 1", &stop, "continue", "info api calls", "detach"];
    let words = [WAVEBREAK, "--batch", "-p", &pid]
        .into_iter()
        .chain(commands.into_iter().flat_map(|line| ["-ex", line]));
    let output = node.start(words).success();
    assert_in_order(&output, &["After an attach, counting may be slower", "Breakpoint 1,"]);
    assert_eq!(counts_in(&output)[0]["eglGetError"], 100);
    assert_eq!(job.success(), "ready\nunharmed\n");
}

#[test]
fn opencl_calls_are_counted_in_the_contexts_of_their_objects() {
    let output = Debugger::on_gpu(&Gpu::any(), &opencl())
        .flags(["--api-stats"])
        .transcript("set frame-terminators finish; run 10000; info api; info api calls");
    assert!(output.contains("60014 calls and 4 frames") && !output.contains(SLOW), "{output}");
    assert_eq!(calls_by_context(&output, "OpenCL"), [20_004, 40_005]);
}

#[test]
fn hip_calls_are_counted_without_those_of_the_runtime_itself() {
    let gpu = Gpu::any();
    let output = Debugger::on_gpu(&gpu, &hip(&gpu))
        .flags(["--api-stats"])
        .transcript("run 10000; info api; info api calls");
    assert!(!output.contains(SLOW), "{output}");
    let once = ["hipFree", "hipGetLastError", "hipLaunchKernel", "hipMalloc", "hipMemcpy", "hipSetDevice"];
    let expected = once.map(|name| (name.into(), 1)).into_iter().chain([("hipGetDevice".into(), 50_000)]);
    assert_eq!(counts_in(&output), [expected.collect()]);
    assert_eq!(calls_by_context(&output, "HIP"), [50_006]);
}
