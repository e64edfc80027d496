//! The explorer pane.

use super::{END, F5, HOME, Session};
use crate::opencl::opencl_program;
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::terminal::ENTER;

#[test]
fn a_program_and_a_buffer_are_opened_from_the_explorer() {
    let program = opencl_program();
    let session = Session::open(Debugger::on_gpu(&Gpu::any(), &program), &program, 140, 36);
    session.run("layout explorer; break @build; run reverse");
    session.wait_for_row(&["program 1", "program1.cl", "not built"]);
    session.go_to("explorer");
    session.send(&format!("{HOME} "));
    session.wait_until_gone("not built");
    session.send(" ");
    session.wait_for("not built");
    session.send(&format!("{END}{ENTER}"));
    session.wait_for("int twice(int value) {");

    session.send(":");
    session.enter("focus src");
    session.wait_for("━ Source");
    session.send("jb");
    session.wait_for_row(&["◌", " 2 ", "return 2 * value;"]);
    session.send(F5);
    session.wait_for_row(&["●", " 2 ▶", "return 2 * value;"]);
    session.wait_for_row(&["kernel 1", "reverse", "program1.cl:5"]);

    session.send(":");
    session.enter("focus explorer");
    session.wait_for("━ Explorer");
    session.wait_for_row(&["buffer 1", "512 bytes at 0x"]);
    session.send(&format!("{END}x"));
    session.wait_for("View buffer 1 as");
    session.enter("int");
    session.wait_for("max 127");
}
