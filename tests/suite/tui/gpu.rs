//! Kernels in the panes.

use super::*;
use crate::support::dialect::Dialect;
use crate::support::gpu::Gpu;
use crate::support::terminal::{DOWN, ENTER, TAB};

fn in_crowd<'a>(gpu: &Gpu, program: &'a Program, commands: &str) -> Session<'a> {
    let session = Session::open(Debugger::on_gpu(gpu, program), program, 130, 44);
    session.run(commands);
    session.wait_for(" lane ");
    session
}

#[test]
fn a_kernel_is_debugged_by_keys_at_80_by_24() {
    let gpu = Gpu::kind("gfx90a");
    let program = gpu.build("saxpy.hip", "-O0");
    let session = Session::open(Debugger::on_gpu(&gpu, &program), &program, 80, 24);
    session.run("tbreak @sum");
    session.wait_for_row(&["◌", "float sum"]);
    session.run("run");
    session.wait_at("sum");
    let screen = session.wait_for("group (0,0,0) item [0,0,0]");
    for text in ["simulated GPU", "─ Threads", "─ Wavefronts", "─ Registers"] {
        assert!(screen.contains(text), "no {text} in\n{screen}");
    }

    session.run("layout src");
    session.wait_for("64/64 lanes · 4 waves");
    session.run("layout asm");
    session.wait_for_row(&["▶", "0x", "_"]);
    session.run("layout split; info threads");
    let threads = session.wait_for("(0,0,0)/1");
    let second_wave =
        threads.lines().find(|line| line.contains("(0,0,0)/1")).unwrap().split_whitespace().next().unwrap();
    session.run(&format!("thread {second_wave}; n"));
    session.wait_at("store");
    session.wait_for("item [64,0,0]");
    session.run("i r");
    session.wait_for("Vector registers, in lane 0");
    session.run("print sum");
    session.wait_for("$1 = 129");
    session.run("set var sum = 5; continue");
    session.wait_for("y[0]=1 y[64]=5 y[255]=511 wrong=1");
    session.wait_for(" exited ");
    session.run("quit");
    assert!(session.wait_for_exit().success() && session.is_cooked());
}

#[test]
fn lanes_waves_and_work_items_are_shown_and_chosen() {
    let gpu = Gpu::kind("gfx90a");
    let program = gpu.build("crowd.hip", "-O0");
    let session = in_crowd(&gpu, &program, "break @odd; run");
    session.wait_for_row(&["▶", "half += 1000", "32/64 lanes · 4 waves"]);
    session.wait_for("·◆·■·■·■ ·■·■·■·■");
    session.wait_for_row(&["▶1.-1", "gfx90a", "crowd 4 waves"]);
    session.wait_for_row(&["crowd dispatch", "4 of 4 waves"]);
    session.wait_for_row(&["half", "0.5", "0.5*lane"]);
    session.wait_for_row(&["exec", "32 of 64 lanes: odd"]);

    session.send(&format!("{SINGLE_KEYS}]"));
    session.wait_for("lane 2 inactive");
    session.send("[");
    session.wait_for("item [1,0,0]");
    session.send("}");
    session.wait_for("item [65,0,0]");
    session.send("{");
    session.wait_for("item [1,0,0]");
    session.send("g999");
    session.wait_for("global id x goes up to 255");
    session.send(&format!("{DOWN}1{DOWN}71{ENTER}"));
    session.wait_for("group (1,0,0) item [71,0,0]");
    session.wait_for_row(&[" i ", "199", "192 + lane"]);

    session.send("n");
    session.wait_at("store");
    session.wait_for_row(&["half", "*1099.5"]);
    session.wait_for_row(&["3 at breakpoint crowd.hip"]);
    session.wait_for_row(&["half += 1000", "96 lanes · 3 waves"]);

    let strip = session.wait_for_row(&["│  0 ■■■■■■■◆"]);
    let screen = session.wait_for("■■■■■■■◆");
    let column = screen.lines().nth(strip.into()).unwrap().chars().position(|glyph| glyph == '◆').unwrap();
    session.mouse(0, column as u16 - 2, strip);
    session.wait_for("item [69,0,0]");

    session.send("q");
    session.go_to("threads");
    session.send(&format!("j{ENTER}"));
    session.wait_for("thread 1.1");
    session.send(&format!("{HOME}{ENTER}"));
    session.wait_for("item [69,0,0]");
}

#[test]
fn a_waves_registers_and_memory_are_read_and_changed() {
    let gpu = Gpu::kind("gfx90a");
    let program = gpu.build("crowd.hip", "-O0");
    let session = in_crowd(&gpu, &program, "break @odd; run; layout regs");
    session.go_to("regs");
    // The work-item's position in its group is passed in v31.
    session.send(&format!("/v31{ENTER}"));
    session.wait_for_row(&[" v31 ", " 1 ", " lane"]);
    session.send(ENTER);
    session.wait_for_row(&["0: ", "(0)", "›1", "(2)", " 3"]);
    session.send("x");
    session.wait_for_row(&["0: ", "(0x0)", "›0x1"]);
    session.send(&format!("xxxe{CLEAR_LINE}2.5{ENTER}"));
    session.wait_for_row(&["v31 f32", "2.5"]);
    session.send(":p/x $v31[1]\r");
    session.wait_for("= 0x40200000");
    session.send(&format!("/{ENTER}:tui reg scalar\r"));
    session.wait_for("lane 1 · scalar");
    session.send("t");
    session.wait_for_row(&["status", "["]);

    session.send(":tui memory local#0\r");
    session.wait_for_row(&[" 000000 ", "00 10 00 00 01 10 00 00"]);
    session.send(":focus memory\r");
    session.wait_for("Focus set to memory");
    session.send("t");
    session.wait_for("· private_lane · bytes");
}

#[test]
fn waves_wait_at_the_line_of_their_barrier() {
    let gpu = Gpu::kind("gfx90a");
    let program = gpu.build("crowd.hip", "-O0");
    let session = in_crowd(&gpu, &program, "break @second_wave; run");
    session.wait_for(&format!("2 at breakpoint crowd.hip:{}", program.line("second_wave")));
    session.wait_for(&format!("2 at barrier crowd.hip:{}", program.line("barrier")));
    session.wait_for_row(&["__syncthreads();", "128 lanes · 2 waves"]);
}

#[test]
fn a_register_names_the_variable_that_lives_in_it() {
    let program = Dialect::Amd.build_for_any_gpu("crowd.hip", "-O2");
    let session = in_crowd(&Gpu::any(), &program, "break @store; run; layout regs; stepi 10");
    session.wait_for_row(&["│ v", " lane ", " i"]);
}

#[test]
fn the_breakpoints_dialog_offers_lines_kernels_and_api_functions() {
    let gpu = Gpu::kind("gfx90a");
    let program = gpu.build("crowd.hip", "-O0");
    let session = Session::open(Debugger::on_gpu(&gpu, &program), &program, 80, 24);
    session.send(&format!("{ALT_SHIFT_B}crwdhip{ENTER}"));
    session.wait_for("#include <cstdio>");
    session.send(&format!("hipMalloc{ENTER}"));
    session.wait_for_row(&["●", &format!("{} ", program.line("allocate"))]);
    session.send(&format!("{ALT_SHIFT_B}{TAB}"));
    session.wait_for_row(&["crowd kernel", "crowd.hip:"]);
    session.send(&format!("{ENTER}{F5}"));
    session.wait_at("allocate");
    session.send(&format!("{ALT_SHIFT_B}{TAB}{TAB}hipMall"));
    session.wait_for("hipMallocManaged");
    session.send(&format!("oc{ENTER}{F5}"));
    session.wait_for_row(&[" breakpoint 3 ", "hipMalloc"]);
    session.run("delete 3");
    session.send(F5);
    session.wait_at("index");
}

#[test]
fn ten_thousand_waves_scroll() {
    let gpu = Gpu::kind("gfx90a").with(&["--cus", "320"]);
    let program = gpu.build("crowd.hip", "-O2");
    let session = in_crowd(&gpu, &program, "layout waves; break crowd; run 5000");
    session.wait_for("10,000 of 10,000 waves");
    session.go_to("waves");
    session.wait_for("▸ 10,000 at breakpoint");
    session.send(ENTER);
    session.wait_for("(0,0,0)/1");
    session.send(&PAGE_DOWN.repeat(100));
    session.wait_until_gone("(0,0,0)/1");
    session.send(&format!("{END}k"));
    session.wait_for("(4999,0,0)/1");
    session.send(ENTER);
    session.wait_for("group (4999,0,0) item [0,0,0]");
}
