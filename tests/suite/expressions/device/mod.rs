//! Values in a kernel, on wave64 and wave32.

mod built_in;
mod spaces;

use expect_test::{Expect, expect};
use regex::Regex;

use super::{check_all, transcript_after};
use crate::support::debugger::Debugger;
use crate::support::dialect::Dialect;
use crate::support::gpu::Gpu;
use crate::support::outline::both_wave_sizes;
use crate::support::program::Program;

const SOURCE: &str = "device_values.hip";
const IN_LANE_11: &str = "tbreak @spaces if $_lane == 11; run spaces";
const IN_LANE_3: &str = "tbreak @kinds if lane == 3; run kinds";

/// Without what is said about stops and exits, and without the addresses that the compiler chose.
#[track_caller]
fn transcript(gpu: &Gpu, program: &Program, setup: &str, commands: &str) -> String {
    let transcript = transcript_after(&mut Debugger::on_gpu(gpu, program), setup, commands);
    let motion = Regex::new(
        r"(?m)^(\[|Thread |#\d|\d+\t|0xADDRESS in |Run till|\w+ \(out=|(Temporary b|B)reakpoint|$).*\n",
    )
    .unwrap();
    let addresses = Regex::new(r"(generic|private_lane)#0(x[0-9a-f]{2,7}|x[0-9a-f]{9,}|[0-7]+)\b").unwrap();
    addresses.replace_all(&motion.replace_all(&transcript, ""), "$1#ADDRESS").into()
}

/// One session for each wave size.
fn sessions(program: impl Fn(&Gpu) -> Program, setup: &str, commands: &str) -> Vec<String> {
    both_wave_sizes().iter().map(|gpu| transcript(gpu, &program(gpu), setup, commands)).collect()
}

fn built_with(flags: &'static [&str]) -> impl Fn(&Gpu) -> Program {
    move |gpu| {
        Program::build(
            "hipcc",
            SOURCE,
            &[&[&*format!("--offload-arch={}", gpu.architecture)], flags].concat(),
        )
    }
}

fn unoptimised(gpu: &Gpu) -> Program {
    gpu.build(SOURCE, "-O0")
}

#[track_caller]
fn check(setup: &str, commands: &str, expected: Expect) {
    check_all(sessions(unoptimised, setup, commands), expected);
}

/// It names the address space of every pointer and variable, where upstream clang names few.
#[track_caller]
fn check_with_amds_compiler_too(setup: &str, commands: &str, expected: Expect) {
    let by_amd = |gpu: &Gpu| Dialect::Amd.build_for(std::slice::from_ref(gpu), SOURCE, &["-O0"]);
    check_all([sessions(unoptimised, setup, commands), sessions(by_amd, setup, commands)].concat(), expected);
}

#[test]
fn vector_registers_are_indexed_by_lane() {
    check(
        IN_LANE_3,
        "print $v3[5] = -7; print $v3[5]; print sizeof($v3) == 4 * warpSize; print $s20 = 9; whatis $s20; print/x $exec; print $sp == $s32",
        expect![[r#"
            +print $v3[5] = -7
            -7
            +print $v3[5]
            -7
            +print sizeof($v3) == 4 * warpSize
            true
            +print $s20 = 9
            9
            +whatis $s20
            type = int32_t
            +print/x $exec
            0xff
            +print $sp == $s32
            true
        "#]],
    );
}

#[test]
fn vector_types_and_small_floats_are_read_and_assigned() {
    check(
        IN_LANE_3,
        "info locals; print colour.y = 4; print colour[3] += 1; print particle.position = {4, 5, 6}; print half = 2.25
         print brain *= 2; print eighth = 3.3; print/x eighth; print halves.y + native; continue",
        expect![[r#"
            +info locals
            lane = 3
            colour = {x = 3, y = 0.5, z = 2, w = 3}
            particle = {position = {x = 1, y = 2, z = 3}, id = 7}
            pixel = {x = 65 'A', y = 66 'B'}
            half = 1.5
            halves = {x = 1, y = 2}
            brain = 2.5
            native = 0.25
            eighth = 1.75
            eighths = {x = 2, y = -4}
            total = 0
            add = {lane = 3, total = @generic#ADDRESS: 0}
            +print colour.y = 4
            4
            +print colour[3] += 1
            4
            +print particle.position = {4, 5, 6}
            {x = 4, y = 5, z = 6}
            +print half = 2.25
            2.25
            +print brain *= 2
            5
            +print eighth = 3.3
            3.25
            +print/x eighth
            0x4d
            +print halves.y + native
            2.25
            +continue
            out: 8 9 20 13 0x8 0x6
        "#]],
    );
}

#[test]
fn lambda_captures_are_read_and_assigned() {
    check(
        "tbreak @lambda if lane == 3; run kinds",
        "print lane; print total = 100; up; print add.total; continue",
        expect![[r#"
            +print lane
            3
            +print total = 100
            100
            +up
            +print add.total
            (int &) @generic#ADDRESS: 100
            +continue
            out: 3 6 10 7 0x6c 0x3
        "#]],
    );
}

#[test]
fn finish_shows_the_lanes_result_or_says_that_it_is_unknown() {
    let kinds =
        "nothing short double small packed fields either members vector pointer reference wide_fields large";
    let commands: Vec<_> =
        kinds.split(' ').map(|kind| format!("tbreak give_{kind} if $_lane == 3; continue; finish")).collect();
    let answers =
        |transcript: String| transcript.split_inclusive('\n').filter(|line| !line.starts_with('+')).collect();
    let transcripts = sessions(unoptimised, "tbreak @results; run results", &commands.join("; "));
    check_all(
        transcripts.into_iter().map(answers),
        expect![[r#"
        Value returned is {<No data fields>}
        Value returned is -3
        Value returned is 3.5
        Value returned is {tag = 115 's', number = 3}
        Value returned is {tag = 112 'p', number = 50331648}
        Value returned is {low = -3, high = 1000}
        Value returned is {number = 3, real = 4.20389539e-45}
        Value returned is {tag = 109 'm', number = 3, real = 2.5, list = {8, 9}}
        Value returned is {x = 1, y = 2, z = 3, w = 3}
        Value returned is (int *) 0xADDRESS <hidden>
        Value returned is (int &) @generic#ADDRESS: 3
        Value returned is <cannot be determined: it is not returned in registers in a way that the debug information tells>
        Value returned is <cannot be determined: it is not returned in registers in a way that the debug information tells>
    "#]],
    );
}

#[test]
fn device_globals_print_with_and_without_relocatable_code() {
    let commands = "print hidden; print factors; print visible = 12; continue";
    let relocatable = sessions(built_with(&["-g", "-O0", "-fgpu-rdc"]), IN_LANE_11, commands);
    check_all(
        [sessions(unoptimised, IN_LANE_11, commands), relocatable].concat(),
        expect![[r#"
        +print hidden
        {21, 22, 23}
        +print factors
        {0.5, 1.5}
        +print visible = 12
        12
        +continue
        out: 111 211 12 -1 0x64636261 0x676665
    "#]],
    );
}

#[test]
fn microscaling_types_print_as_numbers_on_host_and_device() {
    let commands =
        "print (fp8_e4m3[])SIDE_e4m3; print (fp8_e5m2[])SIDE_e5m2; print SIDE_e2m3; print SIDE_e3m2
                    print SIDE_e2m1; print SIDE_e8m0; print $_mx_get_scaled_float(SIDE_e2m1[1], SIDE_e8m0[4])
                    print $_mx_get_scaled_float(1); print SIDE_e3m2[0] = 100";
    let on_side = |(side, setup): (&'static str, _)| {
        let transcripts = sessions(unoptimised, setup, &commands.replace("SIDE", side));
        transcripts.into_iter().map(move |transcript| transcript.replace(side, "SIDE"))
    };
    let sides = [("device", IN_LANE_11), ("host", "tbreak @host; run none")];
    check_all(
        sides.into_iter().flat_map(on_side),
        expect![[r#"
        +print (fp8_e4m3[])SIDE_e4m3
        {0, nan, 448, 0.015625, 0.001953125}
        +print (fp8_e5m2[])SIDE_e5m2
        {0, nan, -inf, 57344, 6.10351562e-05, 1.52587891e-05}
        +print SIDE_e2m3
        {0, -7.5, 1, 0.125}
        +print SIDE_e3m2
        {0, 28, 0.25, 0.0625}
        +print SIDE_e2m1
        {0, -6, 1, 0.5}
        +print SIDE_e8m0
        {5.87747175e-39, nan, 1.70141183e+38, 1, 4}
        +print $_mx_get_scaled_float(SIDE_e2m1[1], SIDE_e8m0[4])
        -24
        +print $_mx_get_scaled_float(1)
        $_mx_get_scaled_float needs an FP8, FP6 or FP4 value, not a `int'.
        +print SIDE_e3m2[0] = 100
        28
    "#]],
    );
}

#[test]
fn the_host_sees_the_variables_of_the_gpu_and_not_their_stand_ins() {
    let gpu = Gpu::kind("gfx90a");
    let commands =
        "print counter; watch counter; print steps; tbreak @added; continue; print total; tbreak @between; continue
        print counter; print physics::factors; print total; print of_host
        set var counter = 95; set var total = 1000; continue";
    let shown = transcript(&gpu, &gpu.build("device_variables.hip", "-O0"), "tbreak @before; run", commands);
    crate::support::debugger::assert_in_order(
        &shown,
        &[
            "+print counter\n<in GPU code that is not loaded",
            "Cannot watch `counter', which has no place: in GPU code that is not loaded",
            "+print steps\n{5, 6}\n",
            "+print total\n24\n",
            "+print counter\n11\n",
            "+print physics::factors\n{0.5, 1.5}\n",
            "+print total\n24\n",
            "+print of_host\n5\n",
            "total 1050\n",
        ],
    );
}
