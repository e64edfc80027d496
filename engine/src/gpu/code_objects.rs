//! Turns the code objects that the runtime has loaded into modules.

use std::ffi::OsString;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashSet;
use wavebreak_symbols::{LoadedModule, Module};

use super::Gpu;
use crate::memory::Memory;

/// Far above the largest of ROCm's own libraries.
const LARGEST_CODE_OBJECT: u64 = 4 << 30;

/// The URI is its module's name. Every GPU loads its own copy.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CodeObject {
    pub uri: String,
    pub bias: u64,
}

#[derive(Default)]
pub(super) struct CodeObjects {
    known: FxHashSet<CodeObject>,
    from_gcc: Vec<(CodeObject, Range<u64>)>,
}

pub struct CodeObjectChanges {
    pub unloaded: Vec<CodeObject>,
    pub loaded: Vec<CodeObject>,
}

impl CodeObjects {
    pub fn is_from_gcc(&self, address: u64) -> bool {
        self.from_gcc.iter().any(|(_, code)| code.contains(&address))
    }
}

impl Gpu {
    /// How the library's list differs from what has been opened.
    pub fn code_object_changes(&mut self) -> Result<CodeObjectChanges> {
        let mut ids = self.process.code_objects()?;
        ids.sort_by_key(|id| id.0);
        let describe =
            |id| self.process.code_object(id).map(|it| CodeObject { uri: it.uri, bias: it.load_bias });
        let mut loaded = ids.into_iter().map(describe).collect::<Result<Vec<_>, _>>()?;
        let CodeObjects { known, from_gcc } = &mut self.code_objects;
        let present: FxHashSet<_> = loaded.iter().collect();
        let unloaded = known.extract_if(|object| !present.contains(object)).collect();
        from_gcc.retain(|(object, _)| present.contains(object));
        loaded.retain(|object| !known.contains(object));
        Ok(CodeObjectChanges { unloaded, loaded })
    }

    /// Takes from `read_ahead` what need not be read again.
    pub fn open(&mut self, object: CodeObject, read_ahead: &mut Vec<Arc<Module>>) -> Result<LoadedModule> {
        self.code_objects.known.insert(object.clone());
        let ready = read_ahead.extract_if(.., |module| module.name() == object.uri).next();
        let module = ready.map_or_else(|| open_code_object(&object.uri, &self.memory), Ok);
        let module = module.with_context(|| format!("No symbols for the code object {}", object.uri))?;
        let loaded = LoadedModule { module, bias: object.bias, name: object.uri.clone() };
        if loaded.module.has_one_work_item_per_wave() {
            let extent = loaded.module.extent();
            let code = loaded.to_run_time(extent.start).0..loaded.to_run_time(extent.end).0;
            self.code_objects.from_gcc.push((object, code));
        }
        Ok(loaded)
    }
}

pub fn open_code_object(uri: &str, memory: &Memory) -> Result<Arc<Module>> {
    Module::from_bytes(uri, copy_image(uri, memory)?)
}

/// At once, since the program may free or change the image as soon as it is loaded.
fn copy_image(uri: &str, memory: &Memory) -> Result<Vec<u8>> {
    let Uri { file, offset, size } = Uri::parse(uri)?;
    let buffer = |size: u64| {
        ensure!(size <= LARGEST_CODE_OBJECT, "it claims to have {size} bytes");
        Ok(vec![0; size as usize])
    };
    let Some(path) = file else {
        let mut bytes = buffer(size.context("it has no size")?)?;
        ensure!(memory.read_fresh(offset, &mut bytes) == bytes.len(), "its memory cannot be read");
        return Ok(bytes);
    };
    let path = memory.target.locate(&path, None)?;
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let file = File::open(path)?;
    let mut bytes = buffer(size.unwrap_or(file.metadata()?.len().saturating_sub(offset)))?;
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes)
}

/// `None` for one that was loaded from memory.
pub fn file_of_code_object(uri: &str) -> Option<PathBuf> {
    Uri::parse(uri).ok()?.file
}

/// `file://PATH` or `memory://PID`, then optionally `#offset=N&size=N`, with numbers as in C.
#[derive(Debug, PartialEq)]
struct Uri {
    /// `None` for the process's memory.
    file: Option<PathBuf>,
    offset: u64,
    size: Option<u64>,
}

impl Uri {
    fn parse(uri: &str) -> Result<Uri> {
        let (place, parameters) = uri.split_once(['#', '?']).unwrap_or((uri, ""));
        let file = match place.split_once("://") {
            Some(("file", path)) => {
                Some(OsString::from_vec(percent_encoding::percent_decode_str(path).collect()).into())
            }
            Some(("memory", _)) => None,
            _ => bail!("its kind of URI is unknown"),
        };
        let number = |name: &str| {
            let text = parameters.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
            Some(match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
                Some(digits) => u64::from_str_radix(digits, 16),
                None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }),
            })
        };
        Ok(Uri {
            file,
            offset: number("offset").transpose()?.unwrap_or(0),
            size: number("size").transpose()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uris_of_files_and_memory_are_parsed() {
        let parse = |uri| Uri::parse(uri).unwrap();
        let file = Some(PathBuf::from("/a b/c#"));
        assert_eq!(parse("file:///a%20b/c%23#offset=8&size=0x10"), Uri { file, offset: 8, size: Some(16) });
        assert_eq!(parse("file:///c"), Uri { file: Some("/c".into()), offset: 0, size: None });
        assert_eq!(parse("memory://7?offset=0x20&size=5"), Uri { file: None, offset: 32, size: Some(5) });
        assert_eq!(parse("memory://7#offset=0X20&size=010"), Uri { file: None, offset: 32, size: Some(8) });
        assert!(Uri::parse("memory://7#offset=x").is_err());
    }
}
