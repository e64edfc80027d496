//! Values, address spaces and built-in variables in a kernel, on wave64 and wave32.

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
fn convenience_variables_agree_with_the_program() {
    check(
        r#"tbreak @coordinates if $_streq($_lane_workgroup_pos, "[7,3,1]") && $_regex($_dispatch_pos, ".2,1,3./"); run coordinates"#,
        r#"info locals; print $_lane_workgroup_pos; print $_lane == 63 % warpSize; print $_lane_count == warpSize
           print $_thread_workgroup_pos[0] - '0' == 63 / warpSize; print $_wave_id == $_dispatch_pos
           thread 1; print $_lane; print $_lane_count; print $_wave_id"#,
        expect![[r#"
            +info locals
            x = 7
            y = 3
            z = 1
            group = 312
            +print $_lane_workgroup_pos
            "[7,3,1]"
            +print $_lane == 63 % warpSize
            true
            +print $_lane_count == warpSize
            true
            +print $_thread_workgroup_pos[0] - '0' == 63 / warpSize
            true
            +print $_wave_id == $_dispatch_pos
            true
            +thread 1
            +print $_lane
            0
            +print $_lane_count
            0
            +print $_wave_id
            void
        "#]],
    );
}

#[test]
fn hip_builtin_variables_work_in_any_device_frame_unless_a_local_hides_them() {
    check(
        "tbreak shadowing if threadIdx.x == 7 && threadIdx.y == 3 && threadIdx.z == 1; run coordinates",
        "print threadIdx; print blockIdx; print blockDim; print gridDim; print warpSize; print ::warpSize == 8 * sizeof($exec)
         up; print threadIdx.x == x; print warpSize == 8 * sizeof($exec); print threadIdx.x = 1; thread 1; print threadIdx",
        expect![[r#"
            +print threadIdx
            {x = 7, y = 3, z = 1}
            +print blockIdx
            {x = 2, y = 1, z = 3}
            +print blockDim
            {x = 8, y = 4, z = 2}
            +print gridDim
            {x = 3, y = 2, z = 4}
            +print warpSize
            -989
            +print ::warpSize == 8 * sizeof($exec)
            true
            +up
            +print threadIdx.x == x
            true
            +print warpSize == 8 * sizeof($exec)
            true
            +print threadIdx.x = 1
            Left operand of assignment is not an lvalue.
            +thread 1
            +print threadIdx
            No symbol "threadIdx" in current context: only code on a GPU has it.
        "#]],
    );
}

#[test]
fn hip_builtin_variables_need_no_debug_information() {
    let setup = r#"tbreak coordinates if blockIdx.z == 3 && blockIdx.x + blockIdx.y == 0 && $_lane_workgroup_pos == "[1,2,1]"
                   run coordinates"#;
    let commands = "print threadIdx; print blockIdx; print gridDim; print (int)visible";
    check_all(
        sessions(built_with(&["-O1"]), setup, commands),
        expect![[r#"
        +print threadIdx
        {x = 1, y = 2, z = 1}
        +print blockIdx
        {x = 0, y = 0, z = 3}
        +print gridDim
        {x = 3, y = 2, z = 4}
        +print (int)visible
        11
    "#]],
    );
}

#[test]
fn hip_builtin_variables_complete_only_on_a_wave() {
    check(
        IN_LANE_3,
        "complete print threadI; complete print blockDim.; complete print $_lane_; thread 1; complete print warpSi",
        expect![[r#"
            +complete print threadI
            print threadIdx
            +complete print blockDim.
            print blockDim.x
            print blockDim.y
            print blockDim.z
            +complete print $_lane_
            print $_lane_count
            print $_lane_workgroup_pos
            +thread 1
            +complete print warpSi
        "#]],
    );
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
fn an_address_space_can_be_typed_before_an_address() {
    check(
        &format!("{IN_LANE_11}; set $offset = (int)&own; set $s20 = $offset"),
        "print *(int *)private_lane#$offset; print *(int *)private_lane#$s20; print private_lane#8; print/o local#8; print/d local#8
         print (int *)local#4 + 1; x/2dw local#4; print (char *)private_lane#(int)&bytes; set $kept = (int *)private_lane#$offset
         print *$kept = 5; lane 12; print *$kept; print shared#0; print local#1.5; thread 1; print local#0; continue",
        expect![[r##"
            +print *(int *)private_lane#$offset
            111
            +print *(int *)private_lane#$s20
            111
            +print private_lane#8
            (void *) private_lane#0x8
            +print/o local#8
            local#010
            +print/d local#8
            local#8
            +print (int *)local#4 + 1
            (int *) local#0x8
            +x/2dw local#4
            local#0x4:	201	202
            +print (char *)private_lane#(int)&bytes
            private_lane#ADDRESS "abcdefg"
            +set $kept = (int *)private_lane#$offset
            +print *$kept = 5
            5
            +lane 12
            +print *$kept
            112
            +print shared#0
            Address space shared not recognized; there are global, generic, local, private_lane, private_wave.
            +print local#1.5
            Non-integral right operand for "#" operator.
            +thread 1
            +print local#0
            Address space local belongs to a GPU wave; select one first.
            +continue
            out: 5 211 11 -1 0x64636261 0x676665
        "##]],
    );
}

#[test]
fn pointers_into_each_space_have_its_size_and_convert_only_through_generic() {
    check_with_amds_compiler_too(
        IN_LANE_11,
        "print *to_private; print *to_local; print *to_global; print *narrow_private; print *narrow_local
         print sizeof(narrow_local); print sizeof(narrow_private); print sizeof(to_local); print to_private == narrow_private
         print narrow_local = narrow_private; print narrow_private = to_local; print narrow_local = to_local + 1
         print spare = narrow_local; continue",
        expect![[r#"
            +print *to_private
            111
            +print *to_local
            211
            +print *to_global
            11
            +print *narrow_private
            111
            +print *narrow_local
            211
            +print sizeof(narrow_local)
            4
            +print sizeof(narrow_private)
            4
            +print sizeof(to_local)
            8
            +print to_private == narrow_private
            true
            +print narrow_local = narrow_private
            Cannot convert a pointer from address space private_lane to address space local.
            +print narrow_private = to_local
            Cannot convert a pointer from address space generic to address space private_lane.
            +print narrow_local = to_local + 1
            (local_pointer) local#0x30
            +print spare = narrow_local
            (int *) generic#ADDRESS
            +continue
            out: 111 211 11 212 0x64636261 0x676665
        "#]],
    );
}

#[test]
fn null_cannot_be_read_in_any_space() {
    check(
        IN_LANE_11,
        "print *spare; print null_local; print !null_local; print *null_local; print null_local == nullptr; print *(int *)global#0
         print *(int *)private_lane#0xffffffff; print *(int *)private_wave#0xffffffff; print !local#0; print to_local = null_local",
        expect![[r#"
            +print *spare
            Cannot access memory at address 0x0
            +print null_local
            (local_pointer) local#0xffffffff
            +print !null_local
            true
            +print *null_local
            Cannot access memory at address local#0xffffffff
            +print null_local == nullptr
            true
            +print *(int *)global#0
            Cannot access memory at address 0x0
            +print *(int *)private_lane#0xffffffff
            Cannot access memory at address private_lane#0xffffffff
            +print *(int *)private_wave#0xffffffff
            Cannot access memory at address private_wave#0xffffffff
            +print !local#0
            false
            +print to_local = null_local
            (int *) 0x0
        "#]],
    );
}

#[test]
fn a_write_through_a_generic_pointer_reaches_the_lanes_own_variable() {
    check_with_amds_compiler_too(
        IN_LANE_11,
        "print *to_private = 7; print *(int *)(to_bytes + 2) = 0x31323334; print bytes; lane 12; print own; print bytes; continue",
        expect![[r#"
            +print *to_private = 7
            7
            +print *(int *)(to_bytes + 2) = 0x31323334
            825373492
            +print bytes
            "ab4321g"
            +lane 12
            +print own
            112
            +print bytes
            "abcdefg"
            +continue
            out: 7 211 11 -1 0x33346261 0x673132
        "#]],
    );
}

#[test]
fn one_pointer_to_a_private_variable_gives_each_lane_its_own() {
    check(
        IN_LANE_11,
        "print *roaming; lane 0; print *roaming; lane 31; print *roaming",
        expect![[r#"
        +print *roaming
        111
        +lane 0
        +print *roaming
        100
        +lane 31
        +print *roaming
        131
    "#]],
    );
}

#[test]
fn memory_is_read_and_written_at_any_alignment_in_every_space() {
    let (mut commands, mut expected) = (Vec::new(), String::new());
    for base in ["to_bytes", "buffer", "(char *)to_local"] {
        for (start, length) in (0..8).flat_map(|start| (1..=8 - start).map(move |length| (start, length))) {
            let ones = vec!["(char)1"; length].join(", ");
            commands.push(format!(
                "set var *(long *)({base}) = 0; set var ({base})[{start}]@{length} = {{{ones}}}"
            ));
            commands.push(format!(r"output/d ({base})[0]@8; output/d ({base})[{start}]@{length}; echo \n"));
            let bytes: Vec<_> =
                (0..8).map(|index| u8::from((start..start + length).contains(&index)).to_string()).collect();
            expected += &format!("{{{}}}{{{}}}\n", bytes.join(", "), vec!["1"; length].join(", "));
        }
    }
    for gpu in both_wave_sizes() {
        let program = gpu.build(SOURCE, "-O0");
        let output =
            Debugger::on_gpu(&gpu, &program).run(&format!("{IN_LANE_11}; {}", commands.join("; "))).success();
        assert!(output.ends_with(&expected), "{output}");
    }
}

#[test]
fn all_of_a_work_groups_shared_memory_is_read_and_written() {
    check_with_amds_compiler_too(
        "tbreak @lds; run lds",
        "print blockIdx.x; print words[0]; print words[8192]; print block[16383]; print words[16383] = 1; continue",
        expect![[r#"
            +print blockIdx.x
            23
            +print words[0]
            23000
            +print words[8192]
            23192
            +print block[16383]
            23383
            +print words[16383] = 1
            1
            +continue
            out: 46193 0 0 0 0 0
        "#]],
    );
}
