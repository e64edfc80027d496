//! Source files and modules. An editor opens a file itself, and asks us for one that is on no disk.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use wavebreak_api::request::{FindSource, ListModules, ReadSource};
use wavebreak_api::{ModuleInfo, PlaceSpec, SourceFile, Window};

use super::adapter::Adapter;
use crate::protocol::source_path;

/// The files whose text we serve. Each one's reference is its position, from 1.
#[derive(Default)]
pub struct Sources(Vec<SourceFile>);

impl Sources {
    fn get(&self, reference: usize) -> Result<&SourceFile> {
        let file = reference.checked_sub(1).and_then(|index| self.0.get(index));
        file.context("The text of this source file is not available.")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub path: Option<String>,
    source_reference: Option<usize>,
}

impl Adapter {
    pub fn source(&mut self, file: &SourceFile) -> Json {
        let name = file.path.file_name().map(|name| name.to_string_lossy());
        if let Some(path) = source_path(&self.session.engine, file) {
            return json!({ "name": name, "path": self.client.its_path(&path) });
        }
        let served = &mut self.sources.0;
        if !served.contains(file) && self.session.engine.call(ReadSource { file: file.clone() }).is_ok() {
            served.push(file.clone());
        }
        match served.iter().position(|known| known == file) {
            Some(index) => json!({ "name": name, "sourceReference": index + 1 }),
            None => {
                json!({ "name": name, "path": self.client.its_path(&file.path), "presentationHint": "deemphasize" })
            }
        }
    }

    /// An editor's file as the program knows it. It may have been built elsewhere, or through a link.
    pub fn compiled_file(&self, source: &Source) -> Result<SourceFile> {
        if let Some(reference @ 1..) = source.source_reference {
            return Ok(self.sources.get(reference)?.clone());
        }
        let path = source.path.as_ref().context("The source has neither a path nor a reference.")?;
        let path = self.client.our_path(path)?;
        let is_same_file = |file: &SourceFile| {
            source_path(&self.session.engine, file)
                .is_none_or(|found| found.canonicalize().ok() == path.canonicalize().ok())
        };
        let parts: Vec<_> = path.iter().collect();
        let tails = (0..parts.len()).map(|skipped| parts[skipped..].iter().collect::<PathBuf>());
        let found = tails.filter_map(|tail| self.find_file(&tail)).find(is_same_file);
        Ok(found.unwrap_or_else(|| SourceFile { name: path.to_string_lossy().into(), path }))
    }

    fn find_file(&self, tail: &Path) -> Option<SourceFile> {
        let place = PlaceSpec::Line { file: tail.to_string_lossy().into(), line: 1 };
        Some(self.session.engine.call(FindSource { focus: None, place }).ok()?.file)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Read {
    source: Option<Source>,
    /// For editors that predate `source`.
    #[serde(default)]
    source_reference: usize,
}

pub fn read(adapter: &mut Adapter, Read { source, source_reference }: Read) -> Result<Json> {
    let file = match source.filter(|_| source_reference == 0) {
        Some(source) => adapter.compiled_file(&source)?,
        None => adapter.sources.get(source_reference)?.clone(),
    };
    Ok(json!({ "content": adapter.session.engine.call(ReadSource { file })?.lines.join("\n") + "\n" }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Modules {
    start_module: Option<usize>,
    module_count: Option<usize>,
}

pub fn list_modules(adapter: &mut Adapter, Modules { start_module, module_count }: Modules) -> Result<Json> {
    let modules = adapter.session.engine.call(ListModules {})?;
    let window = Window {
        first: start_module.unwrap_or(0),
        limit: module_count.filter(|&count| count > 0).unwrap_or(usize::MAX),
    };
    let describe = |module: &ModuleInfo| {
        json!({
            "id": module.name,
            "name": module.name.rsplit('/').next(),
            "path": module.name,
            "symbolStatus": if module.has_debug_info { "Debug information" } else { "No debug information" },
            "addressRange": format!("{}-{}", module.text_start, module.text_end),
        })
    };
    Ok(
        json!({ "modules": window.of(&modules).map(describe).collect::<Json>(), "totalModules": modules.len() }),
    )
}
