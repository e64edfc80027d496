//! Damage that can be known is named, and nothing is sized by a length that a file merely states.

use super::elf_file::{ElfFile, FLAGS, LINK, NAME, OFFSET, SECTION_TABLE, SEGMENT_COUNT, SIZE};
use super::{assert_says, capped};
use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

const HUGE: u64 = 1 << 60;
const COMPRESSED: u64 = 0x800;

fn host() -> ElfFile {
    ElfFile::of(&Program::build("gcc", "symbols.c", &["-g", "-O0"]))
}

fn hip() -> ElfFile {
    ElfFile::of(&Program::hip("saxpy.hip", "gfx90a", "-O0"))
}

#[track_caller]
fn check(mut file: ElfFile, damage: impl FnOnce(&mut ElfFile), message: &str) {
    damage(&mut file);
    let mut debugger = capped();
    file.save(debugger.directory());
    assert_says(&debugger.run("file program; break main; break saxpy; info functions -n ."), message);
}

/// A zstd frame, with four bytes for every 128 KiB.
fn packed_zeros(size: u64) -> Vec<u8> {
    const START: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0, 0x38];
    const BLOCK: u32 = 128 << 10;
    const RUN_OF_ONE_BYTE: u32 = 2;
    let blocks =
        (0..size / u64::from(BLOCK)).rev().map(|left| BLOCK << 3 | RUN_OF_ONE_BYTE | u32::from(left == 0));
    START.into_iter().chain(blocks.flat_map(u32::to_le_bytes)).collect()
}

fn pack_section(file: &mut ElfFile, stated_size: u64, size: u64) {
    const ZSTD: u64 = 2;
    let header = [ZSTD, stated_size, 1].map(u64::to_le_bytes).concat();
    file.replace(".debug_info", &[header, packed_zeros(size)].concat());
    file.set_field(".debug_info", FLAGS, COMPRESSED);
}

fn packed_bundle(size: u64) -> Vec<u8> {
    const VERSION_3_WITH_ZSTD: &[u8] = b"CCOB\x03\0\x01\0";
    let packed = packed_zeros(size);
    let sizes_and_hash = [32 + packed.len() as u64, size, 0].map(u64::to_le_bytes).concat();
    [VERSION_3_WITH_ZSTD.to_vec(), sizes_and_hash, packed].concat()
}

#[test]
fn a_damaged_header_or_table_is_named() {
    check(host(), |file| file.set(0, SEGMENT_COUNT, 60_000), "is cut short or damaged");
    check(host(), |file| file.set(0, SECTION_TABLE, HUGE), "its section table is cut off or damaged");
    check(
        host(),
        |file| file.set_field(".debug_info", NAME, 1 << 30),
        "damaged section table (a section's name",
    );
    check(host(), |file| file.set_field(".debug_info", SIZE, HUGE), "(.debug_info: the file ends before it)");
    check(host(), |file| file.set_field(".symtab", OFFSET, HUGE), "(.symtab: the file ends before it)");
    check(
        host(),
        |file| file.set_field(".symtab", LINK, 1),
        "damaged symbol table (.symtab: it has no table",
    );
    check(host(), |file| file.set_field(".strtab", SIZE, 8), "damaged symbol table (a symbol's name");
    check(
        host(),
        |file| file.set_field(".debug_str", SIZE, 1),
        "(a name: it lies outside the table of strings)",
    );
}

#[test]
fn damaged_call_frame_information_is_named_and_the_program_still_stops() {
    let (mut file, mut debugger) = (host(), capped());
    let contents = file.section(".eh_frame").contents;
    file.bytes[contents].fill(0x7f);
    file.save(debugger.directory());
    let finished = debugger.run("file program; break total; run; backtrace");
    assert_says(&finished, "damaged debug information (call frame information: ");
    assert_says(&finished, "Breakpoint 1, total (");
}

#[test]
fn a_corrupt_length_in_a_bundle_is_named() {
    let (count, first_size) = ((24, 8), (40, 8));
    for field in [count, first_size] {
        let damage = |file: &mut ElfFile| file.set(file.section(".hip_fatbin").contents.start, field, HUGE);
        check(hip(), damage, "damaged GPU code (.hip_fatbin: ");
    }
}

#[test]
fn a_compression_bomb_is_refused_unopened() {
    let too_large = "it would unpack to 8589934592 bytes, and the limit is 178 MiB";
    check(host(), |file| pack_section(file, 8 << 30, 8 << 30), too_large);
    check(hip(), |file| file.replace(".hip_fatbin", &packed_bundle(8 << 30)), too_large);
    check(host(), |file| pack_section(file, HUGE, 1 << 20), "it would unpack to 1152921504606846976 bytes");
    check(host(), |file| pack_section(file, 4096, 8 << 30), "(.debug_info: it does not unpack)");
}

#[test]
fn bundles_that_are_each_within_the_limit_count_together() {
    let bundles = [packed_bundle(2 << 20), packed_bundle(128 << 20)].concat();
    check(hip(), |file| file.replace(".hip_fatbin", &bundles), "it would unpack to 136314880 bytes");
}

#[test]
fn a_symbol_that_doubles_in_length_thirty_times_stays_mangled() {
    let doubled = |times| {
        let pair_of_the_last = |digit| format!("S_IS{digit}_S{digit}_E");
        let pairs: String = ('0'..='9').chain('A'..='Z').take(times).map(pair_of_the_last).collect();
        format!("_Z4bomb1PIiiE{pairs}")
    };
    let mut debugger = capped();
    host().save(debugger.directory());
    let additions =
        [(1, 1), (2, 30)].map(|(at, times)| format!("--add-symbol={}=.fini:{at},function", doubled(times)));
    run(with_rocm("objcopy").args(additions).arg(debugger.directory().join("program"))).success();
    let finished = debugger.run("file program; info symbol _fini + 1; info symbol _fini + 2");
    assert_says(&finished, "bomb(P<int, int>, P<P<int, int>, P<int, int> >)");
    assert_says(&finished, &doubled(30));
}
