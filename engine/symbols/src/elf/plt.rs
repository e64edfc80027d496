//! Names for the entries of the procedure linkage table, such as `puts@plt`, which no symbol table holds.

use std::sync::Arc;

use object::{LittleEndian as LE, elf};

use super::Elf;
use super::symbols::{Symbol, SymbolClass, SymbolTable};
use crate::names::demangle;
use crate::{FileAddress, bytes};

/// `jmp *offset(%rip)`, which four bytes of offset follow.
const INDIRECT_JUMP: [u8; 2] = [0xff, 0x25];
const JUMP_SIZE: usize = 6;
const USUAL_ENTRY_SIZE: u64 = 16;
const SMALLEST_ENTRY_SIZE: usize = 8;
const MOST_ENTRIES: usize = 1 << 14;

/// Whether the file has an entry for a function of a library.
pub(crate) fn has_entry_for(elf: &Arc<Elf>, name: &str) -> bool {
    let tables = elf.sections.iter().filter(|it| it.name.starts_with(".plt") && elf.contents(it).is_some());
    let entries = tables.flat_map(|table| {
        (table.addresses().start.0..table.addresses().end.0).step_by(SMALLEST_ENTRY_SIZE).take(MOST_ENTRIES)
    });
    let is_named =
        |entry: Symbol| entry.name.strip_prefix(name).is_some_and(|rest| rest.starts_with(['@', '(']));
    entries.filter_map(|address| symbol_at(elf, FileAddress(address))).any(is_named)
}

pub(crate) fn symbol_at(elf: &Arc<Elf>, address: FileAddress) -> Option<Symbol> {
    let section =
        elf.sections.iter().find(|it| it.name.starts_with(".plt") && it.addresses().contains(&address))?;
    let size = if section.header.sh_entsize.get(LE) == 8 { 8 } else { USUAL_ENTRY_SIZE };
    let offset = (address.0 - section.addresses().start.0) / size * size;
    let start = section.addresses().start.plus(offset);
    let code = elf.contents(section)?.get(offset as usize..)?.get(..size as usize)?;

    let jump = code.windows(2).position(|bytes| bytes == INDIRECT_JUMP)?;
    let displacement = i32::from_le_bytes(*code[jump + INDIRECT_JUMP.len()..].first_chunk()?);
    let slot = start.plus((jump + JUMP_SIZE) as u64).plus(i64::from(displacement) as u64);
    let target = bytes::text(SymbolTable::new(elf, ".dynsym")?.name_at(symbol_for_slot(elf, slot)?)?);
    Some(Symbol {
        name: format!("{}@plt", demangle::with_parameters(&target)),
        linkage_name: format!("{target}@plt"),
        address: start,
        size,
        class: SymbolClass::Function,
    })
}

fn symbol_for_slot(elf: &Elf, slot: FileAddress) -> Option<usize> {
    let mut relocations =
        [".rela.plt", ".rela.dyn"].into_iter().flat_map(|name| elf.table::<elf::Rela64<LE>>(name));
    let relocation = relocations.find(|relocation| relocation.r_offset.get(LE) == slot.0)?;
    Some(relocation.r_sym(LE, false) as usize)
}
