//! How a module was built: by which compilers, with how much debug information, and against what.

use object::{LittleEndian as LE, elf};

use super::Module;
use crate::bytes;
use crate::cfi::x86;
use crate::dwarf::{Die, EntryKind, Unit};
use crate::location::amdgpu;
use crate::{Compiler, Expression, FileAddress, Language, Producer};

/// How many of a unit's functions are looked at for signs of optimisation.
const SAMPLED_FUNCTIONS: usize = 64;

/// What the debug information tells of the compiling of one source file.
#[derive(Clone, Debug, PartialEq)]
pub struct Compilation {
    pub producer: Producer,
    pub language: Language,
    /// Not so with `-g1` or `-gline-tables-only`.
    pub has_variables: bool,
    pub is_optimised: bool,
}

impl Module {
    /// `None` for code without debug information.
    pub fn compilation_at(&self, address: FileAddress) -> Option<Compilation> {
        self.units_at(address).next().and_then(|unit| self.compilation(unit))
    }

    /// One for each source file with code, but for assembly.
    pub fn compilations(&self) -> Vec<Compilation> {
        let of_unit = |unit| self.compilation(unit).filter(|it| it.language != Language::Assembly);
        self.debug_info().map(|info| info.map_compile_units(of_unit)).unwrap_or_default()
    }

    /// The notes that compilers and linkers leave, even without `-g`.
    pub fn comments(&self) -> Vec<String> {
        let notes = self.elf.section_bytes(".comment").into_iter().flat_map(|it| it.split(|byte| *byte == 0));
        notes.filter(|note| !note.is_empty()).map(bytes::text).collect()
    }

    /// The libraries that it was linked against, by the names that the loader seeks.
    pub fn needed_libraries(&self) -> Vec<String> {
        self.dynamic_strings(&[elf::DT_NEEDED])
    }

    /// The directories in which it has the loader look first.
    pub fn library_path(&self) -> Vec<String> {
        let lists = self.dynamic_strings(&[elf::DT_RPATH, elf::DT_RUNPATH]);
        lists.iter().flat_map(|list| list.split(':')).map(str::to_owned).collect()
    }

    pub fn section_mentions(&self, name: &str, text: &str) -> bool {
        self.elf.section_mentions(name, text.as_bytes())
    }

    fn dynamic_strings(&self, tags: &[elf::DynamicTag]) -> Vec<String> {
        let Some(strings) = self.elf.section_bytes(".dynstr") else { return Vec::new() };
        let entries = self.elf.table::<elf::Dyn64<LE>>(".dynamic");
        let wanted = entries.iter().filter(|entry| tags.contains(&entry.d_tag.get(LE)));
        wanted
            .filter_map(|entry| bytes::c_string(strings, entry.d_val.get(LE) as usize))
            .map(bytes::text)
            .collect()
    }

    fn compilation(&self, unit: Unit) -> Option<Compilation> {
        unit.lines().rows().first()?;
        let unit = unit.full();
        let (outline, producer) = (unit.outline(), unit.producer().clone());
        let offsets = outline.of_kind(EntryKind::Function).take(SAMPLED_FUNCTIONS);
        let functions: Vec<_> = offsets.filter_map(|offset| unit.die(offset)).collect();
        let is_optimised = match producer.compiler {
            Compiler::Gcc => optimises(&producer.text).unwrap_or(outline.has_location_lists),
            _ => functions.iter().any(describes_its_calls) || self.omits_frame_pointers(&functions),
        };
        Some(Compilation {
            language: functions.first().map_or(unit.language(), Die::source_language),
            has_variables: outline.has_locals || outline.of_kind(EntryKind::Type).next().is_some(),
            is_optimised,
            producer,
        })
    }

    /// Without optimisation LLVM keeps the frame pointer, but for flang's leaf functions on the host.
    fn omits_frame_pointers(&self, functions: &[Die]) -> bool {
        let is_gpu = self.is_gpu_code();
        let keeps_it = |function: &&Die| {
            Expression::of(function, gimli::DW_AT_frame_base).is_some_and(|base| match base.register() {
                Some(register) => register == if is_gpu { amdgpu::FRAME_POINTER } else { x86::FRAME_POINTER },
                None => is_gpu,
            })
        };
        let keeping = functions.iter().filter(keeps_it).count();
        if is_gpu { 2 * keeping < functions.len() } else { keeping == 0 }
    }
}

/// By the options that GCC records after its version, if it has.
fn optimises(producer: &str) -> Option<bool> {
    let mut options = producer.split(' ').filter(|word| word.starts_with('-')).peekable();
    options.peek()?;
    Some(options.rfind(|option| option.starts_with("-O")).is_some_and(|level| level != "-O0"))
}

/// Clang does so only when it optimises.
fn describes_its_calls(function: &Die) -> bool {
    function.flag(gimli::DW_AT_call_all_calls) || function.flag(gimli::DW_AT_GNU_all_call_sites)
}
