//! Kernels record their own variables, and the debugger must show the same, whichever compiler built them.

use std::collections::BTreeMap;

use expect_test::expect;

use crate::support::debugger::Debugger;
use crate::support::dialect::{Dialect, for_each_dialect};
use crate::support::gpu::Gpu;
use crate::support::process::run;
use crate::support::program::Program;

const KERNEL: &str = "count scale settings.base settings.step item wide ratio odd uniform pair.first \
                      pair.second cells[1] *cell tile[item] table[2] limits[1] offset";
const MIDDLE: &str = "seed byte halfword kept";
const INNERMOST: &str = "copy.first copy.second large.words[5] referred *pointed precise";

/// Each marked line, with what has been assigned by then in each frame, innermost first.
const STOPS: [(&str, &[&[&str]]); 6] = [
    ("doubled", &[&["given.count made.count"], &[KERNEL]]),
    ("lambda", &[&["term offset"], &[KERNEL]]),
    ("innermost", &[&[INNERMOST], &[MIDDLE], &[KERNEL, "result"]]),
    ("inlined", &[&["factor product"], &[INNERMOST], &[MIDDLE], &[KERNEL, "result"]]),
    ("middle", &[&[MIDDLE, "nested"], &[KERNEL, "result"]]),
    ("kernel", &[&[KERNEL, "result"]]),
];

/// An odd and an even work-item of one wave, with their lanes.
fn sample(gpu: &Gpu) -> [(u32, u32); 2] {
    if gpu.architecture.starts_with("gfx9") { [(1, 1), (62, 62)] } else { [(33, 1), (62, 30)] }
}

/// By work-item and expression.
fn recorded(gpu: &Gpu, program: &Program) -> BTreeMap<(String, String), f64> {
    let record = |line: &str| {
        let [item, expression, value] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        ((item.to_owned(), expression.to_owned()), value.parse().unwrap())
    };
    run(&mut gpu.command(&program.path)).success().lines().map(record).collect()
}

/// Prints `|MARK ITEM EXPRESSION VALUE` for each sampled lane that is active at a stop.
fn commands_at(mark: &str, frames: &[&[&str]], gpu: &Gpu, debugger: &Debugger) -> String {
    let [(odd, _), (even, _)] = sample(gpu);
    let mut script =
        debugger.with_places(&format!("break @{mark} if threadIdx.x == {odd} || threadIdx.x == {even}"));
    script += "\ncommands\nsilent\n";
    for (item, lane) in sample(gpu) {
        script += &format!("if $exec >> {lane} & 1\nlane {lane}\n");
        for (level, lists) in frames.iter().enumerate() {
            for expression in lists.iter().flat_map(|list| list.split_whitespace()) {
                script += &format!("echo \\n|{mark} {item} {expression}\\040\n");
                script += &format!("frame apply level {level} -q -c output (double) ({expression})\n");
            }
        }
        script += "echo \\n\nend\n";
    }
    script + "continue\nend\n"
}

fn shows_what_the_kernel_recorded(dialect: Dialect, optimisation: &str) {
    let program = dialect.build("device_locals.hip", optimisation);
    for gpu in Gpu::each() {
        let (recorded, mut debugger) = (recorded(&gpu, &program), Debugger::on_gpu(&gpu, &program));
        let script: String =
            STOPS.iter().map(|(mark, frames)| commands_at(mark, frames, &gpu, &debugger)).collect();
        std::fs::write(debugger.directory().join("script"), script).unwrap();
        let output = debugger.run("source script; run").success();

        let (mut right, mut unavailable, mut wrong) = (Vec::new(), Vec::new(), Vec::new());
        for line in output.lines().filter_map(|line| line.strip_prefix('|')) {
            let [_, item, expression, shown] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let expected = recorded[&(item.to_owned(), expression.to_owned())];
            match shown.parse::<f64>() {
                Ok(value) if value == expected => right.push(line),
                Err(_) if optimisation != "-O0" && shown.contains("optimized out") => unavailable.push(line),
                _ => wrong.push(format!("{line}, but it is {expected}")),
            }
        }
        let architecture = &gpu.architecture;
        assert!(wrong.is_empty(), "on {architecture}:\n{}", wrong.join("\n"));
        assert!(2 * right.len() > unavailable.len(), "on {architecture}:\n{}", unavailable.join("\n"));
        for (mark, _) in STOPS {
            assert!(
                right.iter().any(|line| line.starts_with(mark)),
                "on {architecture}, nothing at {mark}:\n{output}"
            );
        }
        println!("{architecture}: {} right, {} unavailable", right.len(), unavailable.len());
    }
}

for_each_dialect!(shows_what_the_kernel_recorded);

/// In registers and on the stack, in the innermost frame and where callees have saved them.
fn the_program_sees_what_is_assigned(dialect: Dialect, optimisation: &str) {
    let (gpu, program) = (Gpu::any(), dialect.build("device_locals.hip", optimisation));
    let output = Debugger::on_gpu(&gpu, &program)
        .run(
            "tbreak @inlined if threadIdx.x == 33; run; frame function middle; set var kept = 1234
             frame function record; set var tile[33] = 91; set var table[2] = 92; continue",
        )
        .success();
    for line in ["33 kept 1234", "35 kept 1344", "33 tile[item] 91", "33 table[2] 92"] {
        assert!(output.lines().any(|printed| printed == line), "no `{line}` in:\n{output}");
    }
}

for_each_dialect!(the_program_sees_what_is_assigned);

const SHARED_VARIABLES: &str = "set print elements 2
    tbreak @several; tbreak @with_gap; break @rotate; run; info locals -q ^[^io]
    continue; info locals; continue; info locals; continue; info locals; up; info locals";

fn shared_variables(program: &Program) -> String {
    let transcript = Debugger::on_gpu(&Gpu::any(), program).transcript(SHARED_VARIABLES);
    let is_variable = |line: &&str| line.split(' ').nth(1) == Some("=");
    transcript.split_inclusive('\n').filter(is_variable).collect()
}

#[test]
fn shared_variables_are_found_where_their_layout_is_certain() {
    let expected = expect![[r#"
        total = <__shared__ at an address that only AMD's own compiler records>
        second = {200, 201...}
        first = {100, 101...}
        z = {300, 301...}
        aligned = "ab"...
        large = {0, 0.5...}
        odd = {400, 401...}
        even = {500, 501...}
        ring = {600, 601...}
        ring = <__shared__ at an address that only AMD's own compiler records>
        own = <__shared__ at an address that only AMD's own compiler records>
    "#]];
    for (dialect, optimisation) in [(Dialect::Clang21, "-O0"), (Dialect::Clang22, "-O2")] {
        expected.assert_eq(&shared_variables(&dialect.build_for_any_gpu("device_shared.hip", optimisation)));
    }
}

#[test]
fn amds_compiler_locates_shared_variables_itself() {
    expect![[r#"
        total = 9
        second = {200, 201...}
        first = {100, 101...}
        z = {300, 301...}
        aligned = "ab"...
        large = {0, 0.5...}
        odd = {400, 401...}
        even = {500, 501...}
        ring = {600, 601...}
        ring = {700 <repeats 32 times>}
        own = {700 <repeats 32 times>}
    "#]]
    .assert_eq(&shared_variables(&Dialect::Amd.build_for_any_gpu("device_shared.hip", "-O0")));
}

/// The commands and their answers, without the announcements of breakpoints and stops.
fn answers(gpu: &Gpu, program: &Program, commands: &str) -> String {
    let is_stop = |line: &&str| {
        line.trim().is_empty()
            || line.starts_with(['[', '#'])
            || line.contains("reakpoint ")
            || line.contains("// @")
    };
    Debugger::on_gpu(gpu, program)
        .transcript(commands)
        .split_inclusive('\n')
        .filter(|line| !is_stop(line))
        .collect()
}

#[test]
fn optimised_parameters_come_from_the_launch_and_say_so() {
    let program = Dialect::Clang22.build_for_any_gpu("device_shared.hip", "-O2");
    let commands = "info kernargs; tbreak @several; run; info args; print scale; print span.last * scale
                    set var letter = 0; info kernargs; thread 1; info kernargs";
    expect![[r#"
        +info kernargs
        No wave selected.
        +tbreak device_shared.hip:31
        +run
        +info args
        results@entry = 0xADDRESS
        scale@entry = 0.5
        span@entry = {first = 3, last = 9}
        letter@entry = 97 'a'
        +print scale
        $1 = 0.5 <at launch>
        +print span.last * scale
        $2 = 4.5
        +set var letter = 0
        Left operand of assignment is not a modifiable lvalue.
        +info kernargs
        Offset Size Type        Name    Value
        0      8    int *       results 0xADDRESS
        8      4    const float scale   0.5
        12     8    Span        span    {first = 3, last = 9}
        20     1    char        letter  97 'a'
        +thread 1
        +info kernargs
        The selected thread is not a wave; choose one with `thread N`.
    "#]]
    .assert_eq(&answers(&Gpu::any(), &program, commands));
}

#[test]
fn kernel_arguments_need_no_debug_information() {
    let gpu = Gpu::any();
    let target = format!("--offload-arch={}", gpu.architecture);
    let program = Program::build("hipcc", "device_shared.hip", &[&target, "-O2"]);
    let commands =
        "break several; break rotate; run; info kernargs; info args; continue; info kernargs; info args";
    expect![[r#"
        +break several
        +break rotate
        +run
        +info kernargs
        Offset Size Type  Name Value
        0      8    int * arg1 0xADDRESS
        8      4    float arg2 0.5
        12     8    Span  arg3 0x900000003
        20     1    char  arg4 97 'a'
        +info args
        arg1 = 0xADDRESS
        arg2 = 0.5
        arg3 = 0x900000003
        arg4 = 97 'a'
        +continue
        +info kernargs
        Offset Size Type  Name Value
        0      8    int * arg1 0xADDRESS
        +info args
        No symbol table info available.
    "#]]
    .assert_eq(&answers(&gpu, &program, commands));
}
