//! Values that are recorded as waves pass.

use expect_test::expect;
use serde_json::json;

use super::*;
use crate::support::debugger::assert_in_order;
use crate::support::gpu::Gpu;

#[test]
fn a_grid_larger_than_the_gpu_is_captured_as_the_kernel_stored_it() {
    let checks = "stored = np.fromfile('stored', dtype=np.float32)
assert len(stored) == 20480 and len(set(stored)) > 4000
saved = np.load('value.npy')
assert saved.dtype == np.float32 and np.array_equal(saved, stored)
assert open('value.csv').readline() == 'x,y,z,value\\n'
rows = np.loadtxt('value.csv', delimiter=',', skiprows=1, dtype=np.float32)
assert np.array_equal(rows, np.column_stack([np.arange(20480), np.zeros((20480, 2)), stored]))
greys = np.asarray(Image.open('value.png'))[0, :, 0]
assert np.abs(greys - stored / stored.max() * 255).max() < 0.51";
    for (gpu, optimisation) in Gpu::each().into_iter().zip(["-O0", "-O2", "-O2"]) {
        let program = program(optimisation);
        // Two compute units hold a fifth of the waves at most.
        let mut debugger = Debugger::on_gpu(&gpu.with(&["--cus", "2"]), &program);
        let commands = "capture @swept value; run sweep 80 stored
            save capture 1 value.npy; save capture 1 value.csv; save capture 1 value.png";
        assert_in_order(
            &debugger.run(commands).success(),
            &["exited normally", "Saved 20480 values to value.npy."],
        );
        python(debugger.directory(), checks);
    }
}

#[test]
fn one_bad_lane_in_one_of_200_launches_is_found() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let commands = "capture @drift launch if index != threadIdx.x; capture @drift index launch 137
        capture @drift index; run drift; view capture 1; view capture 2; view capture 3";
    let views = views(Debugger::on_gpu(&gpu, &program), commands);
    assert_eq!(views[0]["summary"]["counts"], json!({ "value": 1, "absent": 63 }));
    assert_eq!(views[0]["summary"]["maximum"], json!({ "at": [37, 0, 0], "value": 137 }));
    assert_eq!(views[1]["summary"]["first_outliers"], json!([{ "at": [37, 0, 0], "value": (1 << 20) + 37 }]));
    assert_eq!(views[2]["grid"]["values"], json!((0..64).collect::<Vec<_>>()));
}

#[test]
fn only_the_work_items_that_pass_have_rows_also_during_a_step() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let mut debugger = Debugger::on_gpu(&gpu, &program);
    let commands = "capture @odd pair.low; capture @twice value; tbreak @first_wave work-item 0; run cube
        next; next; next; continue; save capture 1 low.csv; view capture 2; save breakpoints again; shell cat again";
    let texts =
        ["Saved 128 values to low.csv; the other 128 are left out.", "128 with a value, 128 did not pass"];
    let output = debugger.run(commands).success();
    assert_in_order(&output, &texts);
    assert!(
        output.contains(&debugger.with_places("capture @odd pair.low\ncapture @twice value\n")),
        "{output}"
    );
    let rows =
        (1..256).step_by(2).map(|id| format!("{},{},{},{}\n", id % 16, id / 16 % 8, id / 128, -(id % 16)));
    let written = std::fs::read_to_string(debugger.directory().join("low.csv")).unwrap();
    assert_eq!(written, format!("x,y,z,value\n{}", rows.collect::<String>()));
}

#[test]
fn work_items_beyond_an_array_are_left_out_of_a_difference() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let commands =
        "capture @blurred sum if y < 10; capture @blurred sum if x < 40; break @after_blur; run blur
        diff (capture 1) (out 48x10); diff out 48x10 capture 1; diff capture 1 out 48x9; diff capture 2 out
        save capture 1 low.npy; save capture 2 narrow.npy; diff out narrow.npy; diff low.npy out 48x10";
    let (agree, doubt) = ("All 480 agree.", "the shape of `out' is in doubt");
    let texts = [agree, agree, "The shapes differ", doubt, "+diff out narrow.npy", doubt, agree];
    assert_in_order(&Debugger::on_gpu(&gpu, &program).transcript(commands), &texts);
}

#[test]
fn a_capture_that_cannot_be_made_is_refused() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let commands =
        "capture @drift; capture @drift missing; capture main count; capture @drift index; view capture 1
        view capture 2; break @drift; run huge; save capture 1 index.csv; delete 1; view capture 1";
    let transcript = Debugger::on_gpu(&gpu, &program).transcript(commands);
    let said = |line: &&str| line.to_lowercase().contains("capture") && !line.starts_with('+');
    assert_in_order(&transcript, &["No symbol \"missing\"", "That is host code", "hit Breakpoint 2"]);
    expect![[r#"
        Give a place and an expression, as in "capture blur.hip:23 sum".
        Capture 1 (grids.hip:54) waiting for device code: file grids.hip, line 54.
        No wave has passed capture 1 yet.
        No capture number 2; "info breakpoints" lists them.
        warning: Capture 1 is disabled: 65536 x 1024 x 1 values are more than the limit of 16777216; ask for a part.
        Capture 1 has failed: 65536 x 1024 x 1 values are more than the limit of 16777216; ask for a part.
        No capture number 1; "info breakpoints" lists them."#]].assert_eq(&transcript.lines().filter(said).collect::<Vec<_>>().join("\n"));
}
