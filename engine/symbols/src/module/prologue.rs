//! Where a function's own code begins: the first place at which its parameters can be read.

use std::ops::Range;

use super::Module;
use crate::cfi::x86;
use crate::dwarf::{LineTable, Unit};
use crate::function::KERNEL_BODY_PREFIX;
use crate::{Compiler, FileAddress, Function, Language, LocationList};

/// In a kernel descriptor: how many words of its arguments the kernel wants in registers.
const PRELOAD_COUNT_AT: u64 = 58;
const PRELOAD_COUNT_MASK: u8 = 0x7f;
/// Such a kernel begins with this much code for firmware that cannot do that. Other firmware skips it.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;

impl Module {
    /// Where `break function` goes for the function that is entered at `entry`.
    pub fn after_prologue(&self, entry: FileAddress) -> FileAddress {
        let (body, start) = (self.after_own_prologue(entry), self.first_instruction(entry));
        if (entry..start).contains(&body) { start } else { body }
    }

    /// The first that is sure to be executed, of the function that is entered at `entry`.
    pub fn first_instruction(&self, entry: FileAddress) -> FileAddress {
        let symbol =
            self.gpu_architecture().and_then(|_| self.symbol_at(entry)).filter(|it| it.address == entry);
        let mut preload = [0];
        if let Some(descriptor) = symbol.and_then(|code| self.kernel_descriptor(&code.linkage_name)) {
            self.read(descriptor.address.plus(PRELOAD_COUNT_AT), &mut preload);
        }
        if preload[0] & PRELOAD_COUNT_MASK == 0 { entry } else { entry.plus(PRELOAD_PROLOGUE_BYTES) }
    }

    fn after_own_prologue(&self, entry: FileAddress) -> FileAddress {
        let body = self.function_at(entry).and_then(|function| self.separate_kernel_body(&function));
        let entry = body.unwrap_or(entry);
        let unit = self.units_at(entry).find(|unit| unit.lines().at(entry).is_some());
        let (Some(unit), Some(body)) = (unit, self.code_from(entry)) else {
            return self.after_frame_setup(entry).unwrap_or(entry);
        };
        let lines = unit.lines();
        let marked = || lines.rows_in(&body).find(|row| row.is_prologue_end).map(|row| row.address);
        let address = match marked() {
            _ if is_described_from_entry(unit.full()) => None,
            Some(address) => Some(address),
            None if self.is_gpu_code() => second_row(lines, &body),
            // A function that aligns its stack first has no frame set-up at its start.
            None => self.after_frame_setup(entry).map_or_else(
                || second_row(lines, &body).filter(|_| unit.full().producer().compiler == Compiler::Gcc),
                |address| Some(lines.rows_in(&(address..body.end)).next().map_or(address, |row| row.address)),
            ),
        };
        address.unwrap_or(entry)
    }

    /// For an OpenCL kernel that does nothing but call the function with its code, that function's entry.
    pub fn separate_kernel_body(&self, kernel: &Function) -> Option<FileAddress> {
        let may_call = !kernel.has_inlined_body && !matches!(kernel.frame_base, LocationList::Absent);
        if kernel.language != Language::OpenCl || !may_call {
            return None;
        }
        let body = self.symbol_named(&format!("{KERNEL_BODY_PREFIX}{}", kernel.name))?.address;
        (body != kernel.entry).then_some(body)
    }

    /// Where a work-item of the kernel at `entry` has its first line. That of an offloaded region is several calls away.
    pub fn kernel_body(&self, entry: FileAddress) -> FileAddress {
        let in_region = self.region_at(entry).and_then(|region| self.first_statement_of(region));
        in_region.unwrap_or_else(|| self.after_prologue(entry))
    }

    /// From `entry` to the end of its piece of the function.
    fn code_from(&self, entry: FileAddress) -> Option<Range<FileAddress>> {
        let end = match self.function_at(entry) {
            Some(function) => function.ranges.iter().find(|range| range.contains(&entry))?.end,
            None => self.symbol_at(entry)?.extent().end,
        };
        Some(entry..end)
    }

    /// For a host function that begins by setting its frame pointer up.
    pub fn after_frame_setup(&self, entry: FileAddress) -> Option<FileAddress> {
        let mut code = [0; 8];
        self.read(entry, &mut code);
        x86::frame_setup_length(&code).filter(|_| !self.is_gpu_code()).map(|length| entry.plus(length as u64))
    }
}

/// Optimised code from gcc has true locations from its first instruction on, and assembly has no prologue.
fn is_described_from_entry(unit: Unit) -> bool {
    unit.language() == Language::Assembly
        || (unit.producer().compiler == Compiler::Gcc && unit.outline().has_location_lists)
}

fn second_row(lines: &LineTable, body: &Range<FileAddress>) -> Option<FileAddress> {
    let mut statements = lines.rows_in(body).filter(|row| row.is_statement && row.line != 0).peekable();
    // The first may have been merged with the last of the function before, if they have the same line.
    statements.next_if(|row| row.address == body.start);
    statements.next().map(|row| row.address)
}
