//! Faults and hangs in the panes.

use super::*;
use crate::explain::with_lines;
use crate::support::gpu::Gpu;
use crate::support::terminal::{DOWN, ENTER};

#[test]
fn a_running_program_is_sampled_and_runs_on_and_a_fault_has_its_panes() {
    let gpu = Gpu::kind("gfx90a");
    let program = with_lines(&gpu);
    let session = Session::open(Debugger::on_gpu(&gpu, &program), &program, 200, 50);
    session.run("tui new-layout mine stacks 3 hang 2 waves 2 cmd 1; layout mine; run branch");
    session.wait_for("received signal SIGINT");
    session.run("continue");
    session.wait_until_running();
    session.run("hang");
    session.wait_for("2 waves at the barrier in hand_over");
    session.wait_until_running();
    session.send(F6);
    session.wait_for_row(&["2 at barrier", "(0-1,0,0)/0"]);
    session.wait_for_row(&["dispatch", "2 of 2 groups on the GPU"]);
    session.wait_for_row(&[
        "2 waves",
        &format!("hand_over at planted.hip:{}", program.line("lone_barrier")),
        "[thread",
    ]);

    session.run("set confirm off; set record-launches on; tui new-layout why fault 1 launch 1 cmd 1; layout why; run write");
    session.wait_for("Recorded launch 1 of this kernel");
    session.wait_for("work-items 448-511");
    session.go_to("fault");
    session.send(&format!("{}{ENTER}", DOWN.repeat(8)));
    session.wait_for("group (3,0,0) item [64,0,0]");
}

#[test]
fn the_console_grows_to_show_all_of_a_faults_explanation() {
    let gpu = Gpu::kind("gfx90a");
    let program = with_lines(&gpu);
    let session = Session::open(Debugger::on_gpu(&gpu, &program), &program, 120, 30);
    session.run("run null");
    session.wait_until("the explanation's first line and its last", |screen| {
        let text = text_of(screen);
        text.contains("GPU memory fault") && text.contains("The position is imprecise")
    });
}
