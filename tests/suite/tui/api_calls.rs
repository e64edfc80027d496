//! The API tab of the breakpoints dialog, and the statistics pane.

use super::{ALT_SHIFT_B, Session};
use crate::api_calls::opengl;
use crate::support::debugger::Debugger;

#[test]
fn an_api_function_is_chosen_before_the_run_and_its_calls_get_bars() {
    let program = opengl();
    let session = Session::open(Debugger::on(&program).flags(["--api-stats"]), &program, 150, 40);
    session.send(ALT_SHIFT_B);
    session.wait_for("API functions");
    session.send("\t\tglfinish");
    session.wait_for("glFinishFenceNV");
    session.send("\r");
    session.wait_for("Breakpoint 1 (glFinish) pending.");
    session.wait_until_gone("API functions");

    session.run("layout stats; run");
    session.wait_for("in glFinish ()");
    session.wait_at("finish");
    session.run("tui zoom stats");
    session.go_to("stats");
    session.wait_for_row(&["glColor3f", "██ ", " 9 ", "16.1%", "vertex, deprecated"]);
    session.send("xx");
    session.wait_for_row(&["arrays 36-42", "██", " 6 ", "████", " 228 "]);
    session.send("t");
    session.wait_for("49 calls and 3 frames in context 1");
    session.send("D");
    session.wait_for("No API call has been counted.");
}
