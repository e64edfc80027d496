//! An ELF symbol table, searched where it lies: only the symbols that are found get demangled.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use memchr::memmem;
use object::{LittleEndian as LE, elf};

use super::Elf;
use crate::FileAddress;
use crate::bytes::{self, Reader};
use crate::names::demangle;

/// How many symbols back to look for a sized one that covers an address.
const LOOK_BACK: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Demangled, with its parameters.
    pub name: String,
    pub linkage_name: String,
    /// For a thread-local, the offset in its module's block.
    pub address: FileAddress,
    /// Zero when it is not known.
    pub size: u64,
    pub class: SymbolClass,
}

impl Symbol {
    pub fn extent(&self) -> Range<FileAddress> {
        self.address.span(self.size)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolClass {
    Function,
    /// Its address is that of a resolver, which returns the function's.
    IndirectFunction,
    Data,
    ThreadLocal,
}

impl SymbolClass {
    pub fn is_code(self) -> bool {
        matches!(self, SymbolClass::Function | SymbolClass::IndirectFunction)
    }
}

type RawSymbol = elf::Sym64<LE>;

pub(crate) struct SymbolTable {
    elf: Arc<Elf>,
    entries: Reader,
    strings: Reader,
    /// Addresses and indices; of several at one address, the best name comes last.
    by_address: OnceLock<Vec<(FileAddress, u32)>>,
}

impl SymbolTable {
    pub(crate) fn new(elf: &Arc<Elf>, section: &str) -> Option<SymbolTable> {
        let section = elf.section(section)?;
        let strings = elf.sections.get(section.header.sh_link.get(LE) as usize);
        let Some(strings) = strings.filter(|strings| strings.header.sh_type.get(LE) == elf::SHT_STRTAB)
        else {
            elf.warnings.damaged("symbol table", &section.name, "it has no table of names");
            return None;
        };
        Some(SymbolTable {
            elf: elf.clone(),
            entries: elf.contents(section)?.clone(),
            strings: elf.contents(strings)?.clone(),
            by_address: OnceLock::new(),
        })
    }

    pub(crate) fn at(&self, address: FileAddress) -> Option<Symbol> {
        let sorted = self.by_address.get_or_init(|| self.sort_by_address());
        let before = &sorted[..sorted.partition_point(|(start, _)| *start <= address)];
        let mut near = before.iter().rev().take(LOOK_BACK).map(|(_, index)| &self.raw()[*index as usize]);
        let nearest = near.clone().next()?;
        let is_in_section = || self.section_of(nearest).is_some_and(|it| it.addresses().contains(&address));
        let sized = near.find(|raw| extent(raw).contains(&address));
        self.symbol(sized.or_else(|| (extent(nearest).is_empty() && is_in_section()).then_some(nearest))?)
    }

    /// The definition with exactly this linkage name, a global one for choice.
    pub(crate) fn named(&self, name: &str) -> Option<Symbol> {
        let is_wanted = |raw: &&RawSymbol| self.name_of(raw) == name.as_bytes();
        let found = self.raw_containing(name).into_iter().filter(is_wanted);
        self.symbol(
            found.min_by_key(|raw| (self.is_old_version(raw), raw.st_info.st_bind() == elf::STB_LOCAL))?,
        )
    }

    /// The definitions whose linkage names contain `part` and pass `keep`.
    pub(crate) fn containing(&self, part: &str, keep: impl Fn(&[u8]) -> bool) -> Vec<Symbol> {
        let found = self.raw_containing(part).into_iter().filter(|raw| keep(self.name_of(raw)));
        found.filter_map(|raw| self.symbol(raw)).collect()
    }

    /// The linkage names and addresses of its functions, or its variables, whose names contain `part`.
    pub(crate) fn definitions(
        &self,
        is_code: bool,
        part: &str,
    ) -> impl Iterator<Item = (String, FileAddress)> {
        let symbols = self
            .raw_containing(part)
            .into_iter()
            .filter(move |raw| self.class_of(raw).map(SymbolClass::is_code) == Some(is_code));
        symbols.map(|raw| (bytes::text(self.name_of(raw)), extent(raw).start))
    }

    pub(super) fn name_at(&self, index: usize) -> Option<&[u8]> {
        Some(self.name_of(self.raw().get(index)?)).filter(|name| !name.is_empty())
    }

    /// Searches the string table as one text, which is far quicker than looking at each name.
    fn raw_containing(&self, part: &str) -> Vec<&RawSymbol> {
        if part.is_empty() {
            return self.raw().iter().filter(|raw| self.class_of(raw).is_some()).collect();
        }
        let hits = memmem::find_iter(&self.strings, part);
        let starts: Vec<_> = hits
            .map(|hit| memchr::memrchr(0, &self.strings.bytes()[..hit]).map_or(0, |zero| zero + 1)..=hit)
            .collect();
        if starts.is_empty() {
            return Vec::new();
        }
        let has_part = |raw: &&RawSymbol| {
            let name = raw.st_name.get(LE) as usize;
            let next = starts.get(starts.partition_point(|range| *range.end() < name));
            next.is_some_and(|range| range.contains(&name)) && self.class_of(raw).is_some()
        };
        self.raw().iter().filter(has_part).collect()
    }

    fn sort_by_address(&self) -> Vec<(FileAddress, u32)> {
        let has_address = |raw| self.class_of(raw).is_some_and(|class| class != SymbolClass::ThreadLocal);
        let symbols = self.raw().iter().zip(0..).filter(|(raw, _)| has_address(raw));
        let mut sorted: Vec<_> = symbols.map(|(raw, index)| (extent(raw).start, index)).collect();
        sorted.sort_unstable();
        for aliases in sorted.chunk_by_mut(|a, b| a.0 == b.0).filter(|aliases| aliases.len() > 1) {
            aliases.sort_by_key(|(_, index)| {
                let (raw, name) =
                    (&self.raw()[*index as usize], self.name_at(*index as usize).unwrap_or_default());
                let underscores = name.iter().take_while(|byte| **byte == b'_').count();
                (raw.st_info.st_bind() != elf::STB_LOCAL, std::cmp::Reverse((underscores, name.len())))
            });
        }
        sorted
    }

    fn raw(&self) -> &[RawSymbol] {
        let count = self.entries.bytes().len() / size_of::<RawSymbol>();
        object::slice_from_bytes(&self.entries, count).map_or(&[], |(symbols, _)| symbols)
    }

    fn versioned_name_of(&self, raw: &RawSymbol) -> &[u8] {
        bytes::c_string(&self.strings, raw.st_name.get(LE) as usize).unwrap_or_else(|| {
            self.elf.warnings.damaged(
                "symbol table",
                "a symbol's name",
                "it lies outside the table of names",
            );
            &[]
        })
    }

    fn name_of(&self, raw: &RawSymbol) -> &[u8] {
        let name = self.versioned_name_of(raw);
        &name[..memchr::memchr(b'@', name).unwrap_or(name.len())]
    }

    /// `name@VERSION` rather than `name@@VERSION`.
    fn is_old_version(&self, raw: &RawSymbol) -> bool {
        memchr::memchr_iter(b'@', self.versioned_name_of(raw)).count() == 1
    }

    fn section_of(&self, raw: &RawSymbol) -> Option<&super::Section> {
        self.elf.sections.get(usize::from(raw.st_shndx.get(LE).0))
    }

    /// `None` unless it defines code or data.
    fn class_of(&self, raw: &RawSymbol) -> Option<SymbolClass> {
        let section = self.section_of(raw).filter(|_| raw.st_shndx.get(LE) != elf::SHN_UNDEF)?;
        match raw.st_info.st_type() {
            _ if raw.st_name.get(LE) == 0 => None,
            elf::STT_TLS => Some(SymbolClass::ThreadLocal),
            _ if !section.is_loaded() => None,
            elf::STT_FUNC => Some(SymbolClass::Function),
            elf::STT_GNU_IFUNC => Some(SymbolClass::IndirectFunction),
            elf::STT_NOTYPE if section.is_executable() => Some(SymbolClass::Function),
            elf::STT_OBJECT | elf::STT_NOTYPE => Some(SymbolClass::Data),
            _ => None,
        }
    }

    fn symbol(&self, raw: &RawSymbol) -> Option<Symbol> {
        let class = self.class_of(raw)?;
        let linkage_name = bytes::text(self.name_of(raw));
        let (address, size) = (extent(raw).start, raw.st_size.get(LE));
        Some(Symbol { name: demangle::with_parameters(&linkage_name), linkage_name, address, size, class })
    }
}

fn extent(raw: &RawSymbol) -> Range<FileAddress> {
    FileAddress(raw.st_value.get(LE)).span(raw.st_size.get(LE))
}
