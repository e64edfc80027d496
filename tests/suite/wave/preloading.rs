//! Kernels whose arguments the firmware puts in registers, and whose first 256 bytes it then skips.

use crate::support::debugger::{Debugger, assert_in_order};
use crate::support::gpu::Gpu;
use crate::support::program::Program;

fn session(commands: &str) -> String {
    let flags = ["--offload-arch=gfx942", "-g", "-O2", "-mllvm", "-amdgpu-kernarg-preload-count=16"];
    let program = Program::build("hipcc", "preloading.hip", &flags);
    Debugger::on_gpu(&Gpu::simulated("gfx942"), &program).transcript(commands)
}

#[test]
fn every_stop_at_a_kernels_beginning_is_reached() {
    let output = session("tbreak fill; run; tcatch launch; continue; continue");
    assert_in_order(
        &output,
        &["hit Temporary breakpoint 1", "atchpoint 2", "fill (", "wrong 0", "exited normally"],
    );
}

#[test]
fn waves_that_were_held_at_their_launch_go_on() {
    // The stepped wave ends its work-group, and so makes room for one that must not start yet.
    let output = session("set step-width wave; tbreak @store; run; stepi 30; continue");
    assert_in_order(&output, &["hit Temporary breakpoint 1", "wrong 0", "exited normally"]);
}
