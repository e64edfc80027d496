//! A program, a library or a GPU code object. Opening one reads only its ELF header tables.

mod build;
mod code;
mod debug_files;
mod globals;
mod indirect;
mod main_program;
mod places;
mod prologue;
mod run_time_sources;
mod search;
mod source_files;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::time::SystemTime;

use anyhow::{Result, anyhow, ensure};
use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;

pub use self::build::Compilation;
pub use self::code::{LineRow, UnitInfo};
pub use self::globals::{Global, TypeTag};
pub use self::main_program::FORTRAN_MAIN_SYMBOLS;
pub use self::places::CodeMatch;
pub use self::run_time_sources::TransientSource;
use crate::bytes::{self, Reader};
use crate::cfi::FrameCache;
use crate::dwarf::{DebugInfo, DieId};
use crate::elf::symbols::SymbolTable;
use crate::elf::{Elf, plt};
use crate::gpu::{self, Kernel};
use crate::region::Regions;
use crate::warnings::Warnings;
use crate::{Bindings, DebugSearch, FileAddress, Function, Symbol};

pub struct Module {
    name: String,
    elf: Arc<Elf>,
    /// From the lowest loaded address to the highest.
    extent: Range<FileAddress>,
    modified: Option<SystemTime>,
    search: DebugSearch,
    searched: Once,
    separate_file: OnceLock<Arc<Elf>>,
    supplement: OnceLock<Option<Arc<Elf>>>,
    debug_info: OnceLock<Arc<DebugInfo>>,
    own_symbols: OnceLock<Option<SymbolTable>>,
    separate_symbols: OnceLock<Option<SymbolTable>>,
    functions: Mutex<FxHashMap<DieId, Option<Arc<Function>>>>,
    code_objects: OnceLock<Vec<Arc<Module>>>,
    bindings: OnceLock<Bindings>,
    kernels: OnceLock<Vec<Kernel>>,
    fortran_main: OnceLock<Option<Symbol>>,
    pub(crate) api_entries: OnceLock<Vec<(FileAddress, wavebreak_calls::FunctionId)>>,
    pub(crate) frames: FrameCache,
    pub(crate) regions: OnceLock<Regions>,
}

impl Module {
    pub fn open(path: &Path) -> Result<Arc<Module>> {
        Module::open_with(path, DebugSearch::default())
    }

    pub fn open_with(path: &Path, search: DebugSearch) -> Result<Arc<Module>> {
        let name = path.display().to_string();
        let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
        Module::new(&name, Elf::open(path, Arc::new(Warnings::new(&name))), modified, search)
    }

    /// For what has no file of its own: a code object, or the vdso.
    pub fn from_bytes(name: impl AsRef<str>, bytes: Vec<u8>) -> Result<Arc<Module>> {
        Module::embedded(name.as_ref(), bytes::own(bytes), None)
    }

    fn embedded(name: &str, bytes: Reader, modified: Option<SystemTime>) -> Result<Arc<Module>> {
        Module::new(name, Elf::parse(bytes, Arc::new(Warnings::new(name))), modified, DebugSearch::default())
    }

    fn new(
        name: &str,
        elf: Result<Elf>,
        modified: Option<SystemTime>,
        search: DebugSearch,
    ) -> Result<Arc<Module>> {
        let elf = elf.and_then(check_is_loadable).map_err(|cause| anyhow!("{name}: {cause}"))?;
        let start = elf.loadable().map(|segment| segment.addresses.start).min().unwrap_or_default();
        let end = elf.loadable().map(|segment| segment.addresses.end).max().unwrap_or_default();
        Ok(Arc::new(Module {
            name: name.to_owned(),
            elf: Arc::new(elf),
            extent: start..end,
            modified,
            search,
            searched: Once::new(),
            separate_file: OnceLock::new(),
            supplement: OnceLock::new(),
            debug_info: OnceLock::new(),
            own_symbols: OnceLock::new(),
            separate_symbols: OnceLock::new(),
            functions: Mutex::default(),
            code_objects: OnceLock::new(),
            bindings: OnceLock::new(),
            kernels: OnceLock::new(),
            fortran_main: OnceLock::new(),
            api_entries: OnceLock::new(),
            frames: FrameCache::default(),
            regions: OnceLock::new(),
        }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn path(&self) -> Option<&Path> {
        self.elf.path.as_deref()
    }

    /// When its file was last written, as of opening it.
    pub fn modified(&self) -> Option<SystemTime> {
        self.modified
    }

    /// The whole ELF file.
    pub fn bytes(&self) -> &[u8] {
        &self.elf.bytes
    }

    pub fn is_gpu_code(&self) -> bool {
        self.elf.is_gpu_code()
    }

    /// Such as `gfx90a`; `None` for host code.
    pub fn gpu_architecture(&self) -> Option<&str> {
        self.is_gpu_code().then(|| gpu::architecture(self.elf_machine_flags()))
    }

    pub fn elf_machine_flags(&self) -> u32 {
        self.elf.header.e_flags.get(LE).0
    }

    /// Whether it can be loaded anywhere, and so has a bias.
    pub fn is_position_independent(&self) -> bool {
        self.elf.header.e_type.get(LE) == elf::ET_DYN
    }

    pub fn entry(&self) -> FileAddress {
        FileAddress(self.elf.header.e_entry.get(LE))
    }

    /// The dynamic loader that it asks for.
    pub fn interpreter(&self) -> Option<&Path> {
        let text = self.elf.segment_bytes(self.elf.segment(elf::PT_INTERP)?)?;
        Some(bytes::path(bytes::c_string(text, 0)?))
    }

    pub fn dynamic_section(&self) -> Option<Range<FileAddress>> {
        Some(self.elf.segment(elf::PT_DYNAMIC)?.addresses.clone())
    }

    pub fn build_id(&self) -> Option<&[u8]> {
        self.elf.build_id()
    }

    pub fn text_range(&self) -> Range<FileAddress> {
        self.elf.section(".text").map_or_else(|| self.elf.code_range(), |section| section.addresses())
    }

    /// From its lowest address to its highest.
    pub fn extent(&self) -> Range<FileAddress> {
        self.extent.clone()
    }

    pub fn contains(&self, address: FileAddress) -> bool {
        self.extent.contains(&address)
            && self.elf.loadable().any(|segment| segment.addresses.contains(&address))
    }

    /// The rest of the last page of the code around `address`: it is mapped with that code, and never used.
    pub fn spare_code_near(&self, address: FileAddress) -> Option<Range<FileAddress>> {
        const PAGE: u64 = 4096;

        let segment = self.elf.loadable().find(|segment| segment.addresses.contains(&address))?;
        let (start, is_plain_code) = (segment.addresses.end, segment.is_executable && !segment.is_writable);
        let end = FileAddress(start.0.checked_next_multiple_of(PAGE)?);
        let is_shared = self.elf.loadable().any(|other| (start..end).contains(&other.addresses.start));
        (is_plain_code && !is_shared && self.path().is_some()).then_some(start..end)
    }

    /// Reads what loading would put at `address`, before relocation, and returns how much that was.
    pub fn read(&self, address: FileAddress, buffer: &mut [u8]) -> usize {
        self.elf.read(address, buffer)
    }

    /// The address and the unpacked bytes of a section, from the separate debug file if need be.
    pub fn section(&self, name: &str) -> Option<(FileAddress, &[u8])> {
        let elf = if self.elf.section(name).is_some() { &self.elf } else { self.separate_file()? };
        let section = elf.section(name)?;
        Some((section.addresses().start, elf.contents(section)?))
    }

    /// In its own file.
    pub fn has_section(&self, name: &str) -> bool {
        self.elf.section(name).is_some()
    }

    pub fn section_name_at(&self, address: FileAddress) -> Option<&str> {
        let mut sections = self.elf.sections.iter().filter(|section| section.is_loaded());
        sections.find(|section| section.addresses().contains(&address)).map(|section| section.name.as_str())
    }

    pub(crate) fn warnings(&self) -> &Warnings {
        &self.elf.warnings
    }

    /// What has been found wrong since the last call. Each kind of trouble is reported once.
    pub fn take_warnings(&self) -> Vec<String> {
        let embedded =
            self.code_objects.get().into_iter().flatten().flat_map(|object| object.take_warnings());
        self.elf.warnings.take().into_iter().chain(embedded).collect()
    }

    /// The GPU code that a host program or library carries, for every architecture.
    pub fn embedded_code_objects(&self) -> &[Arc<Module>] {
        self.code_objects.get_or_init(|| {
            let open = |bytes| {
                self.elf.warnings.check("GPU code", Module::embedded(&self.name, bytes, self.modified))
            };
            let modules = gpu::bundle::code_objects(&self.elf).into_iter().filter_map(open);
            modules.filter(|module| module.is_gpu_code()).collect()
        })
    }

    pub fn kernels(&self) -> &[Kernel] {
        self.kernels.get_or_init(|| gpu::metadata::kernels(&self.elf))
    }

    pub fn has_thread_locals(&self) -> bool {
        self.elf.segment(object::elf::PT_TLS).is_some()
    }

    pub fn bindings(&self) -> &Bindings {
        self.bindings.get_or_init(|| Bindings::read(&self.elf))
    }

    pub fn symbol_at(&self, address: FileAddress) -> Option<Symbol> {
        plt::symbol_at(&self.elf, address).or_else(|| self.symbols()?.at(address))
    }

    /// Whether it calls a function of this name in some library.
    pub fn imports(&self, name: &str) -> bool {
        plt::has_entry_for(&self.elf, name)
    }

    /// By its linkage name.
    pub fn symbol_named(&self, name: &str) -> Option<Symbol> {
        self.own_symbols()
            .and_then(|table| table.named(name))
            .or_else(|| self.separate_symbols()?.named(name))
    }

    /// Of the kernel with this linkage name; no other function has one.
    pub fn kernel_descriptor(&self, kernel: &str) -> Option<Symbol> {
        self.symbol_named(&format!("{kernel}{}", gpu::DESCRIPTOR_SUFFIX))
    }

    /// The linkage name and the address of each function in its own table.
    pub(crate) fn function_definitions(&self) -> impl Iterator<Item = (String, FileAddress)> {
        self.own_symbols().into_iter().flat_map(|table| table.definitions(true, ""))
    }

    /// The fullest table that there is.
    pub(crate) fn symbols(&self) -> Option<&SymbolTable> {
        self.separate_symbols().or_else(|| self.own_symbols())
    }

    fn own_symbols(&self) -> Option<&SymbolTable> {
        let read =
            || SymbolTable::new(&self.elf, ".symtab").or_else(|| SymbolTable::new(&self.elf, ".dynsym"));
        self.own_symbols.get_or_init(read).as_ref()
    }

    fn separate_symbols(&self) -> Option<&SymbolTable> {
        let file = self.separate_file()?;
        self.separate_symbols.get_or_init(|| SymbolTable::new(file, ".symtab")).as_ref()
    }
}

fn check_is_loadable(elf: Elf) -> Result<Elf> {
    const EM_CUDA: elf::Machine = elf::Machine(190);
    let (machine, kind) = (elf.header.e_machine.get(LE), elf.header.e_type.get(LE));
    ensure!(
        machine != EM_CUDA,
        "is code for an NVIDIA GPU; only the host side of such a program can be debugged."
    );
    ensure!(machine == elf::EM_X86_64 || machine == elf::EM_AMDGPU, "is for neither x86-64 nor an AMD GPU.");
    ensure!(kind != elf::ET_REL, "is an object file. Link it into a program first.");
    ensure!(kind != elf::ET_CORE, "is a core file, not a program. Name the program that it came from.");
    ensure!(
        elf.loadable().all(|segment| elf.segment_bytes(segment).is_some()),
        "is cut short. Build or copy it again."
    );
    Ok(elf)
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Some(info) = self.debug_info.get() {
            info.forget_types();
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Module({})", self.name)
    }
}
