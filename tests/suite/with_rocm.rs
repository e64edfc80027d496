//! `amd/with-rocm`.

use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

#[test]
fn hipcc_gives_a_kernel_line_device_code() {
    let saxpy = Program::hip("saxpy.hip", "gfx90a", "-O0");
    let mut command = with_rocm("hipcc");
    command.args(["--offload-arch=gfx90a", "--cuda-device-only", "-g", "-S", "-o", "-"]).arg(&saxpy.source);
    let assembly = run(&mut command).success();
    assert!(assembly.contains(&format!("saxpy.hip:{}:", saxpy.line("store"))), "{assembly}");
}
