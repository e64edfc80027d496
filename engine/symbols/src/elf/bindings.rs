//! Where the loader records which copy of an exported variable a library uses.
//!
//! The program, or a library that was loaded earlier, may define the same name or hold a copy of the variable.
//! The library's own definition is then left as it was in the file.

use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;

use super::Elf;
use super::symbols::SymbolTable;
use crate::{FileAddress, bytes};

/// The words that the loader fills in for a thread-local variable.
#[derive(Clone, Copy, Debug)]
pub enum ThreadLocalSlot {
    /// The number of the module that holds it, then its offset in that module's block.
    ModuleAndOffset(FileAddress),
    /// Its distance from the thread pointer.
    Distance(FileAddress),
}

#[derive(Default)]
pub struct Bindings {
    slots: FxHashMap<FileAddress, FileAddress>,
    thread_local_slots: FxHashMap<u64, ThreadLocalSlot>,
    copies: FxHashMap<String, FileAddress>,
    /// The names of the variables for which another module's may stand.
    replaceable: FxHashMap<FileAddress, String>,
}

impl Bindings {
    pub(crate) fn read(file: &std::sync::Arc<Elf>) -> Bindings {
        let mut bindings = Bindings::default();
        let Some(names) = SymbolTable::new(file, ".dynsym").filter(|_| !file.is_gpu_code()) else {
            return bindings;
        };
        let name = |index| names.name_at(index).map(bytes::text);
        let symbols = file.table::<elf::Sym64<LE>>(".dynsym");
        let is_defined = |symbol: &elf::Sym64<LE>| symbol.st_shndx.get(LE) != elf::SHN_UNDEF;
        for relocation in file.table::<elf::Rela64<LE>>(".rela.dyn") {
            let (index, slot) =
                (relocation.r_sym(LE, false) as usize, FileAddress(relocation.r_offset.get(LE)));
            let Some(symbol) = symbols.get(index).filter(|symbol| is_defined(symbol)) else { continue };
            let own = symbol.st_value.get(LE);
            match relocation.r_type(LE, false) {
                elf::R_X86_64_GLOB_DAT => bindings.slots.extend([(FileAddress(own), slot)]),
                elf::R_X86_64_COPY => bindings.copies.extend(name(index).map(|name| (name, slot))),
                elf::R_X86_64_DTPMOD64 => {
                    bindings.thread_local_slots.insert(own, ThreadLocalSlot::ModuleAndOffset(slot));
                }
                elf::R_X86_64_TPOFF64 => {
                    bindings.thread_local_slots.insert(own, ThreadLocalSlot::Distance(slot));
                }
                _ => {}
            }
        }
        if !is_symbolic(file) {
            let variables = (symbols.iter().enumerate())
                .filter(|(_, symbol)| is_defined(symbol) && symbol.st_info.st_type() == elf::STT_OBJECT);
            let named = variables
                .filter_map(|(index, symbol)| Some((FileAddress(symbol.st_value.get(LE)), name(index)?)));
            bindings.replaceable.extend(named);
        }
        bindings
    }

    /// The pointer through which the module's code reaches the variable that it defines at `own`.
    pub fn slot(&self, own: FileAddress) -> Option<FileAddress> {
        self.slots.get(&own).copied()
    }

    /// The same, for what it defines at this offset of its thread-local storage.
    pub fn thread_local_slot(&self, own: u64) -> Option<ThreadLocalSlot> {
        self.thread_local_slots.get(&own).copied()
    }

    /// The copy that the loader makes in `program` of the variable at `own`.
    pub fn copy_in(&self, program: &Bindings, own: FileAddress) -> Option<FileAddress> {
        program.copies.get(self.replaceable.get(&own)?).copied()
    }
}

/// Linked with `-Bsymbolic`, a library keeps to its own definitions.
fn is_symbolic(file: &Elf) -> bool {
    file.table::<elf::Dyn64<LE>>(".dynamic").iter().any(|entry| match entry.d_tag.get(LE) {
        elf::DT_SYMBOLIC => true,
        elf::DT_FLAGS => entry.d_val.get(LE) & elf::DF_SYMBOLIC.0 != 0,
        _ => false,
    })
}
