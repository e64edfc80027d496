//! Which modules a process has loaded, from the kernel's auxiliary vector and the dynamic loader's list.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use wavebreak_api::CodeAddress;
use wavebreak_symbols::{LoadedModule, Module};

use crate::memory::Memory;
use crate::module_cache::ModuleCache;

pub const VDSO_NAME: &str = "system-supplied DSO";

// Offsets in <link.h>'s `r_debug` and `link_map`.
const R_MAP: u64 = 8;
const R_STATE: u64 = 24;
pub const R_DEBUG_BYTES: u64 = 40;
const RT_CONSISTENT: u32 = 0;
const RT_ADD: u32 = 1;
const L_NAME: u64 = 8;
const L_LD: u64 = 16;
const L_NEXT: u64 = 24;
/// Bounds the walk of a list that the program has damaged.
const MOST_LIBRARIES: usize = 1 << 16;
const LARGEST_VDSO: u64 = 1 << 20;

/// What the kernel maps when it executes a program.
pub struct Image {
    /// The program first.
    pub modules: Vec<LoadedModule>,
    /// Absent for a program that loads no libraries.
    pub loader: Option<Loader>,
}

pub struct Loader {
    /// Called before and after each change to the list.
    pub hook: CodeAddress,
    r_debug: u64,
}

#[derive(PartialEq)]
pub struct Library {
    pub name: PathBuf,
    pub bias: u64,
    /// Where its dynamic section is.
    pub dynamic: CodeAddress,
}

impl Library {
    pub fn open(&self, memory: &Memory, files: &mut ModuleCache) -> Result<LoadedModule> {
        let module = files.open_library(&memory.target.locate(&self.name, Some(self.dynamic.0))?)?;
        Ok(LoadedModule { module, bias: self.bias, name: self.name.display().to_string() })
    }
}

impl Image {
    pub fn read(memory: &Memory, files: &mut ModuleCache) -> Result<Image> {
        let vector = memory.target.live()?.auxiliary_vector()?;
        let entry = |key| auxiliary_value(&vector, key);
        let (path, start) = (memory.target.program(), entry(libc::AT_ENTRY));
        let program = files.open(&memory.target.locate(&path, start)?)?;
        let bias = start.context("The program has no entry point")?.wrapping_sub(program.entry().0);
        let interpreter = program.interpreter().zip(entry(libc::AT_BASE)).and_then(|(path, bias)| {
            let module = files.open(&memory.target.locate(path, Some(bias)).ok()?).ok()?;
            Some(LoadedModule { module, bias, name: path.display().to_string() })
        });
        let program = LoadedModule { module: program, bias, name: path.display().to_string() };
        let vdso = entry(libc::AT_SYSINFO_EHDR).and_then(|start| read_vdso(memory, start));

        let loader = Loader::find(interpreter.as_ref().unwrap_or(&program));
        Ok(Image { modules: [Some(program), interpreter, vdso].into_iter().flatten().collect(), loader })
    }
}

pub fn auxiliary_value(vector: &[u8], key: u64) -> Option<u64> {
    let words: Vec<u64> = vector.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    words.as_chunks().0.iter().find_map(|&[name, value]| (name == key && value != 0).then_some(value))
}

pub fn read_vdso(memory: &Memory, start: u64) -> Option<LoadedModule> {
    let mapping = memory.target.mapping_at(start)?;
    let mut bytes = vec![0; (mapping.range.end - start).min(LARGEST_VDSO) as usize];
    memory.read_some(start, &mut bytes);
    Some(LoadedModule {
        module: Module::from_bytes(VDSO_NAME, bytes).ok()?,
        bias: start,
        name: VDSO_NAME.into(),
    })
}

impl Loader {
    pub fn find(loader: &LoadedModule) -> Option<Loader> {
        let address_of = |name| Some(loader.to_run_time(loader.module.symbol_named(name)?.address));
        Some(Loader { hook: address_of("_dl_debug_state")?, r_debug: address_of("_r_debug")?.0 })
    }

    /// `None` while the list is being changed.
    pub fn libraries(&self, memory: &Memory) -> Result<Option<Vec<Library>>> {
        if memory.read_u64(self.r_debug + R_STATE)? as u32 != RT_CONSISTENT {
            return Ok(None);
        }
        read_list(memory, self.r_debug).map(Some)
    }
}

/// Follows the additions to a list, without reading all of it each time.
pub struct ListEnd {
    r_debug: u64,
    /// The null pointer that ends the list, while that is known.
    end: Option<u64>,
    is_adding: bool,
}

impl ListEnd {
    pub fn of(r_debug: u64) -> ListEnd {
        ListEnd { r_debug, end: None, is_adding: false }
    }

    pub fn is_settled(&self, memory: &Memory) -> bool {
        memory.read_u64(self.r_debug.wrapping_add(R_STATE)).is_ok_and(|state| state as u32 == RT_CONSISTENT)
    }

    /// Call at each hit of the list's hook. `None` if the change is anything but an addition.
    pub fn additions(&mut self, memory: &Memory) -> Option<Vec<Library>> {
        let (end, was_adding) = (self.end.take(), std::mem::take(&mut self.is_adding));
        match memory.read_u64(self.r_debug.wrapping_add(R_STATE)).ok()? as u32 {
            RT_ADD => {
                let start = end.unwrap_or(self.r_debug.wrapping_add(R_MAP));
                (self.end, self.is_adding) = (Some(read_from(memory, start).ok()?.1), true);
                Some(Vec::new())
            }
            RT_CONSISTENT if was_adding => {
                let (added, end) = read_from(memory, end?).ok().filter(|(added, _)| !added.is_empty())?;
                self.end = Some(end);
                Some(added)
            }
            _ => None,
        }
    }
}

pub fn read_list(memory: &Memory, r_debug: u64) -> Result<Vec<Library>> {
    Ok(read_from(memory, r_debug.wrapping_add(R_MAP))?.0)
}

/// The entries that follow from a pointer, and where the last one's pointer is.
fn read_from(memory: &Memory, mut pointer: u64) -> Result<(Vec<Library>, u64)> {
    let mut libraries = Vec::new();
    while let link @ 1.. = memory.read_u64(pointer)?
        && libraries.len() < MOST_LIBRARIES
    {
        let field = |offset| memory.read_u64(link.wrapping_add(offset));
        let name = read_path(memory, field(L_NAME)?);
        libraries.push(Library { name, bias: field(0)?, dynamic: CodeAddress(field(L_LD)?) });
        pointer = link.wrapping_add(L_NEXT);
    }
    Ok((libraries, pointer))
}

fn read_path(memory: &Memory, address: u64) -> PathBuf {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let count = memory.read_some(address, &mut bytes);
    OsStr::from_bytes(bytes[..count].split(|&byte| byte == 0).next().unwrap_or_default()).into()
}
