//! Address spaces, and pointers into them.

use expect_test::expect;

use super::*;
use crate::support::debugger::assert_in_order;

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

#[test]
fn an_unknown_name_brings_the_place_of_dynamic_shared_memory() {
    let gpu = Gpu::any();
    let commands = "tbreak @read; run; print buffer; print *(double *) local#8@4";
    let seen = Debugger::on_gpu(&gpu, &gpu.build("dynamic_shared.hip", "-O0")).transcript(commands);
    assert_in_order(&seen, &["32 bytes of it are at local#0x8, ", "= {0.5, 1.5, 2.5, 3.5}"]);
}
