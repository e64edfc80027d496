//! Offloaded regions: the code under an OpenMP `target` or an OpenACC compute directive.
//!
//! A compiler makes several functions of one region, its *parts*, which call each other through the
//! runtime. It builds them twice: for the GPU, and for the host to fall back on.

pub(crate) mod clang;
mod launch;
mod names;
mod statements;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use wavebreak_api::SourceLine;

use self::names::LlvmName;
pub use self::names::is_outlined;
pub use self::statements::Statement;
use crate::dwarf::Die;
use crate::{Compiler, FileAddress, Language, Module, Symbol};

/// The addresses of the host's copies of GCC's regions.
const GCC_TABLE: &str = ".gnu.offload_funcs";
const DEEPEST_NESTING: usize = 32;

#[derive(Debug)]
pub struct Region {
    /// The function that has the directive, as its source calls it.
    pub within: String,
    /// That function's symbol on the host.
    pub host_symbol: String,
    pub directive: SourceLine,
    /// Of the outermost part, which on a GPU is the kernel.
    pub entry: FileAddress,
    /// This is the host's copy, which runs when the region cannot be offloaded.
    pub is_fallback: bool,
    parts: Vec<Symbol>,
    layout: OnceLock<statements::Layout>,
    launch: OnceLock<Option<Range<FileAddress>>>,
}

impl Region {
    /// What stands for the names of its parts.
    pub fn title(&self) -> String {
        let Region { within, directive: SourceLine { file, line }, .. } = self;
        let name = file.name.rsplit('/').next().unwrap_or_default();
        let copy = if self.is_fallback { " [host fallback]" } else { "" };
        format!("target region in {within} at {name}:{line}{copy}")
    }

    /// The entries of its functions.
    pub fn parts(&self) -> impl Iterator<Item = FileAddress> {
        self.parts.iter().map(|part| part.address)
    }
}

#[derive(Default)]
pub(crate) struct Regions {
    all: Vec<Region>,
    /// By their first address: where each part ends, and the index of its region.
    parts: BTreeMap<FileAddress, (FileAddress, usize)>,
}

impl Module {
    /// Those that have line information.
    pub fn regions(&self) -> &[Region] {
        &self.indexed_regions().all
    }

    pub fn region_at(&self, address: FileAddress) -> Option<&Region> {
        let Regions { all, parts } = self.indexed_regions();
        let (_, &(end, index)) = parts.range(..=address).next_back()?;
        (address < end).then(|| &all[index])
    }

    /// Whether this is the OpenMP or OpenACC runtime, or a library, as linked into a GPU's code object.
    pub fn is_device_runtime(&self, address: FileAddress) -> bool {
        let has_regions = self.is_gpu_code() && !self.regions().is_empty();
        has_regions
            && self.function_at(address).is_none_or(|function| match function.producer.compiler {
                Compiler::Gcc => !function.producer.is_gcc_at_link_time(),
                _ => function.declaration.as_ref().is_some_and(|line| line.file.path.ends_with("omp.h")),
            })
    }

    /// Whether it is a code object from GCC, whose waves are each one thread.
    pub fn has_one_work_item_per_wave(&self) -> bool {
        self.kernel_descriptor("_init_array").is_some()
    }

    fn indexed_regions(&self) -> &Regions {
        self.regions.get_or_init(|| {
            let all: Vec<_> = self.llvm_regions().into_iter().chain(self.gcc_regions()).collect();
            let mut parts = BTreeMap::new();
            for (index, region) in all.iter().enumerate() {
                parts.extend(
                    region.parts.iter().map(Symbol::extent).map(|code| (code.start, (code.end, index))),
                );
            }
            Regions { all, parts }
        })
    }

    fn functions_containing(&self, text: &str) -> Vec<Symbol> {
        let mut found = self.symbols().map(|table| table.containing(text, |_| true)).unwrap_or_default();
        found.retain(|symbol| symbol.class.is_code());
        found
    }

    fn region(&self, host_symbol: &str, entry: FileAddress, parts: Vec<Symbol>) -> Option<Region> {
        Some(Region {
            within: names::source_name(host_symbol, self.unit_at(entry)?.language == Language::Fortran),
            host_symbol: host_symbol.to_owned(),
            directive: self.line_at(entry)?.source,
            entry,
            is_fallback: !self.is_gpu_code(),
            parts,
            layout: OnceLock::new(),
            launch: OnceLock::new(),
        })
    }

    /// LLVM's names tell which parts belong together.
    fn llvm_regions(&self) -> Vec<Region> {
        let mut families: BTreeMap<String, Vec<Symbol>> = BTreeMap::new();
        for symbol in self.functions_containing(names::LLVM_PREFIX) {
            if let Some(name) = LlvmName::parse(&symbol.linkage_name) {
                families.entry(name.entry.to_owned()).or_default().push(symbol);
            }
        }
        let region = |(entry_name, parts): (String, Vec<Symbol>)| {
            let name = LlvmName::parse(&entry_name)?;
            // On the host, the outermost part may have been inlined.
            let entry = parts.iter().min_by_key(|part| part.linkage_name.len())?.address;
            let mut region = self.region(name.within, entry, parts)?;
            region.directive.line = name.line;
            Some(region)
        };
        families.into_iter().filter_map(region).collect()
    }

    /// GCC names the host's own parallel regions alike, but nests the parts' debug information.
    fn gcc_regions(&self) -> Vec<Region> {
        if !self.is_gpu_code() && !self.has_section(GCC_TABLE) {
            return Vec::new();
        }
        let outlined = self.functions_containing(names::GCC_INFIX).into_iter();
        let outlined: Vec<_> = outlined.map(|symbol| (self.nesting_at(symbol.address), symbol)).collect();
        let region = |(nesting, entry): &(Vec<Die>, Symbol)| {
            let line = self.is_gcc_entry(entry).then(|| self.source_of_entry(entry))??;
            // The two halves of `target parallel` lie side by side.
            let holder = nesting.get(1).map(Die::id);
            let halves = outlined.iter().filter(|(around, half)| {
                around.get(1).map(Die::id) == holder && self.source_of_entry(half).as_ref() == Some(&line)
            });
            let roots: Vec<_> = halves.filter_map(|(around, _)| Some(around.first()?.id())).collect();
            let parts =
                outlined.iter().filter(|(around, _)| around.iter().any(|die| roots.contains(&die.id())));
            let (host_symbol, _) = entry.linkage_name.split_once(names::GCC_INFIX)?;
            let mut region =
                self.region(host_symbol, entry.address, parts.map(|(_, part)| part.clone()).collect())?;
            let holder = nesting.iter().filter_map(Die::name).find(|name| !is_outlined(name));
            // Only the debug information has the name of a program, or of a procedure in no module.
            if let Some(name) = holder.filter(|name| name != "MAIN__" && !host_symbol.starts_with("_Z")) {
                region.within = name;
            }
            Some(region)
        };
        outlined.iter().filter_map(region).collect()
    }

    fn source_of_entry(&self, function: &Symbol) -> Option<SourceLine> {
        Some(self.line_at(function.address)?.source)
    }

    /// The declaration of the function at `address`, and then those of the functions around it.
    fn nesting_at(&self, address: FileAddress) -> Vec<Die<'_>> {
        let own = self.units_at(address).find_map(|unit| {
            let unit = unit.full();
            unit.die(unit.function_at(address)?)?.lineage().dies().last().cloned()
        });
        let around = std::iter::successors(own, Die::container).take(DEEPEST_NESTING);
        around.filter(|die| die.tag() == gimli::DW_TAG_subprogram).collect()
    }

    fn is_gcc_entry(&self, function: &Symbol) -> bool {
        let is_kernel_in = |module: &Module| module.kernel_descriptor(&function.linkage_name).is_some();
        if self.is_gpu_code() {
            return is_kernel_in(self);
        }
        let table = self.section(GCC_TABLE).map_or(&[][..], |(_, bytes)| bytes);
        // Some linkers leave the table for the loader to fill in.
        table.as_chunks().0.contains(&function.address.0.to_le_bytes())
            || self.embedded_code_objects().iter().any(|object| is_kernel_in(object))
    }
}
