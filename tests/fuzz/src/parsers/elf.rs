//! Puts bytes into a sound ELF file, so that mutations are spent on one section and not on headers.

use std::sync::Arc;

use wavebreak_symbols::Module;

const HEADER_BYTES: usize = 64;
const SEGMENT_BYTES: usize = 56;
const SECTION_BYTES: usize = 64;
const SHARED_OBJECT: u16 = 3;
const X86_64: u16 = 62;
const LOAD: u32 = 1;
const NOTE_SEGMENT: u32 = 4;
const PROGRAM_BITS: u32 = 1;
const STRINGS: u32 = 3;
const NOTE_SECTION: u32 = 7;
const ALIGNMENT: usize = 4;

/// Little-endian fields, one after the other.
macro_rules! fields {
    ($($field:expr),* $(,)?) => { [$(&$field.to_le_bytes()[..]),*].concat() };
}
pub(super) use fields;

/// Every section is at address zero.
pub fn module(sections: &[(&str, &[u8])]) -> Arc<Module> {
    let names: String = sections.iter().map(|(name, _)| format!("{name}\0")).collect();
    let names = format!("\0{names}.shstrtab\0");
    let mut file = vec![0; HEADER_BYTES + 2 * SEGMENT_BYTES];
    let (mut table, mut name_offset, mut notes) = (vec![0; SECTION_BYTES], 1u32, (0, 0));
    for &(name, bytes) in sections.iter().chain([&(".shstrtab", names.as_bytes())]) {
        let (offset, size) = (file.len(), bytes.len());
        let kind = match name {
            ".shstrtab" => STRINGS,
            ".note" => NOTE_SECTION,
            _ => PROGRAM_BITS,
        };
        if kind == NOTE_SECTION {
            notes = (offset, size);
        }
        table.extend(fields![name_offset, kind, 0u64, 0u64, offset, size, 0u64, ALIGNMENT, 0u64]);
        name_offset += name.len() as u32 + 1;
        file.extend(bytes);
        file.resize(file.len().next_multiple_of(size_of::<u64>()), 0);
    }
    let start = [
        header(file.len(), sections.len() as u16 + 2),
        segment(LOAD, (0, file.len())),
        segment(NOTE_SEGMENT, notes),
    ]
    .concat();
    file[..start.len()].copy_from_slice(&start);
    Module::from_bytes("input", [file, table].concat()).expect("the headers are sound")
}

fn header(table_offset: usize, sections: u16) -> Vec<u8> {
    let sizes = fields![
        HEADER_BYTES as u16,
        SEGMENT_BYTES as u16,
        2u16,
        SECTION_BYTES as u16,
        sections,
        sections - 1
    ];
    let places = fields![SHARED_OBJECT, X86_64, 1u32, 0u64, HEADER_BYTES, table_offset, 0u32];
    [&b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0"[..], &places, &sizes].concat()
}

fn segment(kind: u32, (offset, size): (usize, usize)) -> Vec<u8> {
    fields![kind, 0u32, offset, offset, offset, size, size, ALIGNMENT]
}
