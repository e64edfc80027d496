//! Turns the code objects that the runtime has loaded into modules.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_symbols::{LoadedModule, Module};

use super::Gpu;
use crate::memory::Memory;

/// Far above the largest of ROCm's own libraries.
const LARGEST_CODE_OBJECT: u64 = 4 << 30;

pub struct CodeObjectChanges {
    /// Each module's name, which is its URI, and its bias: every GPU loads its own copy.
    pub unloaded: Vec<(String, u64)>,
    pub loaded: Vec<Result<LoadedModule>>,
}

impl Gpu {
    /// Takes from `read_ahead` what need not be read again.
    pub fn code_object_changes(&mut self, read_ahead: &mut Vec<Arc<Module>>) -> Result<CodeObjectChanges> {
        let mut present = self.process.code_objects()?;
        present.sort_by_key(|id| id.0);
        let unloaded =
            self.code_objects.extract_if(|id, _| !present.contains(id)).map(|(_, key)| key).collect();
        self.code_from_gcc.retain(|id, _| present.contains(id));
        let mut changes = CodeObjectChanges { unloaded, loaded: Vec::new() };
        for id in present {
            if self.code_objects.contains_key(&id) {
                continue;
            }
            let object = self.process.code_object(id)?;
            let ready = read_ahead.extract_if(.., |module| module.name() == object.uri).next();
            let module = ready.map_or_else(|| open_code_object(&object.uri, &self.memory), Ok);
            let loaded = module.map(|module| LoadedModule {
                module,
                bias: object.load_bias,
                name: object.uri.clone(),
            });
            if let Some(loaded) =
                loaded.as_ref().ok().filter(|loaded| loaded.module.has_one_work_item_per_wave())
            {
                let extent = loaded.module.extent();
                self.code_from_gcc
                    .insert(id, loaded.to_run_time(extent.start).0..loaded.to_run_time(extent.end).0);
            }
            changes
                .loaded
                .push(loaded.with_context(|| format!("No symbols for the code object {}", object.uri)));
            self.code_objects.insert(id, (object.uri, object.load_bias));
        }
        Ok(changes)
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

/// `file://PATH` or `memory://PID`, then optionally `#offset=N&size=N`.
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
            Some(
                text.strip_prefix("0x")
                    .map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)),
            )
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
        assert!(Uri::parse("memory://7#offset=x").is_err());
    }
}
