//! What is listed while a kernel is stopped.

use expect_test::expect;

use super::{build, lines_with, session};
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::process::run;

#[test]
fn the_program_works_without_a_debugger() {
    let gpu = Gpu::any();
    assert_eq!(run(gpu.command(build(&gpu).path).arg("sum")).success(), "result 3\n");
}

#[test]
fn a_wave_has_its_gpus_architecture_and_its_position_as_a_string() {
    for gpu in [Gpu::any(), Gpu::simulated("gfx1100")] {
        let seen = session(
            &gpu,
            "break sum; run sum; show architecture; print $_wave_id; thread 1; show architecture",
        );
        let expected =
            format!("(currently \"amdgcn:{}\").\n+print $_wave_id\n$1 = \"(0,0,0)/0\"\n", gpu.architecture);
        assert!(seen.contains(&expected) && seen.ends_with("(currently \"i386:x86-64\").\n"), "{seen}");
    }
}

#[test]
fn two_streams_have_two_dispatches_of_which_one_is_current() {
    let commands = "info dispatches; break @done; run streams; info dispatches; dispatch find until_; dispatch find none";
    let seen = session(&Gpu::any(), commands);
    assert!(
        seen.contains("No dispatches are currently active.") && seen.contains("No dispatches match 'none'.")
    );
    let rows = lines_with(&seen, "AMDGPU Dispatch");
    assert_eq!(rows.lines().count(), 2, "{seen}");
    assert!(
        lines_with(&rows, "* ").ends_with(" sum(int, int, int*)\n") && rows.matches("\n* ").count() <= 1,
        "{seen}"
    );
    assert!(seen.contains("has Kernel Function 'until_released(int volatile*)'"), "{seen}");
}

#[test]
fn libraries_and_code_objects_are_in_one_table_from_either_side() {
    let seen = session(&Gpu::any(), "break sum; run sum; info sharedlibrary; thread 1; info sharedlibrary");
    for name in ["libamdhip64.so", "file://BUILD/waves#offset=", "memory://PID#offset="] {
        let count = seen.matches(name).count();
        assert!(count >= 2 && count.is_multiple_of(2), "{name} in {seen}");
    }
}

#[test]
fn a_wave_is_named_after_its_bare_kernel() {
    let seen = session(&Gpu::any(), &format!("run names{}", "; continue".repeat(7)));
    expect![[r#"
        "overloaded" received signal SIGTRAP, Trace/breakpoint trap.
        "overloaded" received signal SIGTRAP, Trace/breakpoint trap.
        "templated" received signal SIGTRAP, Trace/breakpoint trap.
        "in_namespace" received signal SIGTRAP, Trace/breakpoint trap.
        "anonymous" received signal SIGTRAP, Trace/breakpoint trap.
        "plain_c" received signal SIGTRAP, Trace/breakpoint trap.
        "a_kernel_with_a_very_long_name" received signal SIGTRAP, Trace/breakpoint trap.
    "#]]
    .assert_eq(&lines_with(&seen, "SIGTRAP"));
}

#[test]
fn only_the_waves_of_the_current_launch_are_listed() {
    let seen = session(&Gpu::any(), "break @call; run twice; continue; info threads; output a");
    assert_eq!(seen.matches("AMDGPU Wave").count(), 1, "{seen}");
    assert!(seen.ends_with("output a\n5"), "{seen}");
}

#[test]
fn a_kernel_is_disassembled_with_bytes_with_source_and_by_x() {
    let gpu = Gpu::simulated("gfx90a");
    let seen = session(
        &gpu,
        "tbreak moves_pc; run pc; set disassemble-next-line on; advance *at_branch; x/3i at_getpc; disassemble /r $pc,+4; disassemble /s scale",
    );
    let (instructions, with_source) = seen.split_once("+disassemble /s").unwrap();
    expect![[r#"
        +tbreak moves_pc
        +run pc
        [Switching to (0,0,0)[0,0,0]]
        "moves_pc" hit Temporary breakpoint 1, moves_pc ()
        asm volatile("s_mov_b32 s24, 0\n"
        +set disassemble-next-line on
        +advance *at_branch
        asm volatile("s_mov_b32 s24, 0\n"
        => 0xADDRESS <moves_pc(int*)+212>:	s_branch 2  # 0xADDRESS <moves_pc(int*)+224>
           0xADDRESS <moves_pc(int*)+216>:	s_add_u32 s24, s24, 1
           0xADDRESS <moves_pc(int*)+220>:	s_setpc_b64 s[22:23]
           0xADDRESS <moves_pc(int*)+224>:	v_mov_b32_e32 v2, s24
           0xADDRESS <moves_pc(int*)+228>:	v_pk_mov_b32 v[0:1], s[6:7], s[6:7] op_sel:[0,1]
           0xADDRESS <moves_pc(int*)+236>:	flat_store_dword v[0:1], v2
        +x/3i at_getpc
           0xADDRESS <moves_pc(int*)+188>:	s_getpc_b64 s[20:21]
           0xADDRESS <moves_pc(int*)+192>:	s_add_u32 s20, s20, 24
           0xADDRESS <moves_pc(int*)+200>:	s_addc_u32 s21, s21, 0
        +disassemble /r $pc,+4
        Dump of assembler code from 0xADDRESS to 0xADDRESS:
        => 0xADDRESS <moves_pc(int*)+212>:	02 00 82 bf         	s_branch 2  # 0xADDRESS <moves_pc(int*)+224>
        End of assembler dump.
    "#]]
    .assert_eq(instructions);
    assert!(with_source.contains("@scale\n") && with_source.contains("s_endpgm"), "{seen}");
}

#[test]
fn all_backtraces_at_once_are_those_of_each_wave_by_itself() {
    // A count keeps `thread apply` from asking for many stacks at once.
    let commands =
        "break @add; run crowd; thread 1; thread apply all -s set var b = $_thread % 2; echo ===\\n
                    thread apply all backtrace; echo ===\\n; thread apply all backtrace 1000; echo ===\\n";
    let gpu = Gpu::any();
    let seen = Debugger::on_gpu(&gpu, &build(&gpu)).run(commands).output;
    let [_, at_once, each, _] = seen.split("===\n").collect::<Vec<_>>()[..] else { panic!("{seen}") };
    assert_eq!(at_once, each);
    assert!(at_once.contains("add (a=1, b=0,") && at_once.contains("add (a=1, b=1,"), "{seen}");
}
