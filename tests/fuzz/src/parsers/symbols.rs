//! The parts of programs and code objects that we read ourselves.

use wavebreak_api::Address;
use wavebreak_symbols::location::{Inputs, Location, Subject};
use wavebreak_symbols::{FileAddress, Global, Module};

use super::elf::{fields, module};
use super::frame::AnyFrame;

/// The input is a `.hip_fatbin` section.
pub fn bundles(input: &[u8]) -> bool {
    let program = module(&[(".hip_fatbin", input)]);
    for object in program.embedded_code_objects() {
        let _ = (object.gpu_architecture(), object.kernels());
    }
    program.take_warnings().is_empty()
}

/// The input is the notes of a code object.
pub fn metadata(input: &[u8]) -> bool {
    !module(&[(".note", input)]).kernels().is_empty()
}

/// The input is a section of either flavour, and its end is also the table for searching it.
pub fn call_frames(input: &[u8]) -> bool {
    let search_table = &input[input.len().saturating_sub(36)..];
    let eh_frame = module(&[(".eh_frame", input), (".eh_frame_hdr", search_table)]);
    let debug_frame = module(&[(".debug_frame", input)]);
    let addresses = (0..24).map(|step| step * step * 24).chain([1 << 32, u64::MAX - 1]).map(FileAddress);
    addresses.fold(false, |found, pc| found | unwind(&eh_frame, pc) | unwind(&debug_frame, pc))
}

fn unwind(module: &Module, pc: FileAddress) -> bool {
    /// Of x86-64; then a wave's pc, exec mask, stack pointer and first vector register.
    const REGISTERS: [u64; 8] = [0, 3, 6, 7, 16, 17, 64, 2560];
    let Ok(Some(unwinder)) = module.unwinder_from_table(pc) else { return false };
    for frame in AnyFrame::all() {
        let Ok(cfa) = unwinder.cfa(&frame) else { continue };
        let _ = unwinder.return_address(cfa, &frame);
        let moved = REGISTERS.into_iter().filter_map(|register| unwinder.moved(register, cfa, &frame));
        moved.for_each(|location| frame.visit(&location));
    }
    true
}

/// The first byte chooses the compiler and what is described, and the rest is a variable's location.
pub fn dwarf_expressions(input: &[u8]) -> bool {
    const PRODUCERS: [&str; 4] =
        ["GNU C17 16", "clang version 21", "AMD clang version 19", "flang version 22"];
    let Some((&choice, bytes)) = input.split_first() else { return false };
    let is_chosen = |bit: u8| choice >> bit & 1 == 1;
    let unit = unit_with_variable(PRODUCERS[usize::from(choice) % PRODUCERS.len()], bytes);
    let module = module(&[(".debug_abbrev", ABBREVIATIONS), (".debug_info", &unit), (".debug_addr", input)]);
    let Some(Global::Variable(variable)) = module.find_global("v", None) else {
        panic!("the variable is lost")
    };
    let Some(expression) = variable.location.at(FileAddress(0)) else { return false };
    let place = |bit| is_chosen(bit).then(|| Location::memory(Address::global(0x1000)));
    let subject =
        Subject { is_frame_base: is_chosen(2), without_stack: is_chosen(3), size: is_chosen(4).then_some(4) };
    let inputs = Inputs { object: place(5), initial: place(6), subject };
    let _ = expression.register();
    let evaluate =
        |frame: &AnyFrame| expression.evaluate(frame, inputs.clone()).map(|location| frame.visit(&location));
    AnyFrame::all().iter().filter_map(|frame| evaluate(frame).ok()).count() > 0
}

#[rustfmt::skip]
const ABBREVIATIONS: &[u8] = &[
    // A unit with children: its language as data1, and its producer as a string.
    1, 0x11, 1, 0x13, 0x0b, 0x25, 0x08, 0, 0,
    // A base type: its encoding and size as data1.
    2, 0x24, 0, 0x3e, 0x0b, 0x0b, 0x0b, 0, 0,
    // A variable: its name as a string, and its location as exprloc.
    3, 0x34, 0, 0x03, 0x08, 0x02, 0x18, 0, 0,
    0,
];

/// DWARF 5, in C++, with base types for the typed operations to name.
fn unit_with_variable(producer: &str, location: &[u8]) -> Vec<u8> {
    const CPP: u8 = 0x21;
    const FLOAT_SIGNED_UNSIGNED: [u8; 3] = [4, 5, 7];
    let mut unit = fields![5u16, 1u8, 8u8, 0u32, 1u8, CPP];
    unit.extend(producer.bytes().chain([0]));
    for encoding in FLOAT_SIGNED_UNSIGNED {
        unit.extend([0, 1, 2, 4, 8, 16].into_iter().flat_map(|size| [2, encoding, size]));
    }
    let location = &location[..location.len().min((1 << 14) - 1)];
    let length_in_leb128 = [location.len() as u8 | 0x80, (location.len() >> 7) as u8];
    unit.extend([&[3, b'v', 0][..], &length_in_leb128, location, &[0]].concat());
    [fields![unit.len() as u32], unit].concat()
}
