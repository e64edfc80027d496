//! The program's instructions and what the debug information says of each, on the host or a GPU.

use std::rc::Rc;

use anyhow::Result;
use wavebreak_api::CodeAddress;
use wavebreak_inspect::Machine;
use wavebreak_symbols::{LoadedModule, ModuleMap};

use crate::gpu::{Architecture, DebugLibrary};
use crate::host::disassemble::{self, Syntax};
use crate::instruction::{Decoded, Flow, bytes_at};
use crate::plan::{CodeKind, InlinedCall, Position};
use crate::skip::Skips;

const LINKAGE_TABLES: [&str; 3] = [".plt", ".plt.sec", ".plt.got"];

pub struct Code<'a> {
    pub modules: &'a ModuleMap,
    pub machine: Rc<dyn Machine>,
    pub library: &'a DebugLibrary,
    /// That of code outside every module; `None` is the host's.
    pub usual_architecture: Option<Rc<Architecture>>,
}

impl Code<'_> {
    pub fn architecture_at(&self, address: CodeAddress) -> Result<Option<Rc<Architecture>>> {
        match self.modules.at(address) {
            Some(loaded) => self.library.architecture_of(&loaded.module),
            None => Ok(self.usual_architecture.clone()),
        }
    }

    pub fn decode(&self, address: CodeAddress, syntax: Syntax) -> Result<Decoded> {
        let bytes = bytes_at(&*self.machine, address)?;
        Ok(match self.architecture_at(address)? {
            Some(gpu) => gpu.decode(&bytes, address),
            None => disassemble::decode(&bytes, address, syntax),
        })
    }

    pub fn flow(&self, address: CodeAddress) -> Option<(u64, Flow)> {
        match self.architecture_at(address).ok()? {
            Some(gpu) => gpu.flow(&bytes_at(&*self.machine, address).ok()?, address),
            None => self.decode(address, Syntax::Att).ok().map(|decoded| (decoded.size(), decoded.flow)),
        }
    }

    pub fn is_barrier(&self, address: CodeAddress) -> bool {
        let (Ok(Some(gpu)), Ok(bytes)) = (self.architecture_at(address), bytes_at(&*self.machine, address))
        else {
            return false;
        };
        gpu.is_barrier(&bytes, address)
    }
}

pub fn position(modules: &ModuleMap, address: CodeAddress) -> Position {
    position_for_step(modules, address, &Skips::default())
}

pub fn position_for_step(modules: &ModuleMap, address: CodeAddress, skips: &Skips) -> Position {
    let Some(loaded) = modules.at(address) else { return Position::default() };
    let (module, in_file) = (&loaded.module, loaded.to_file(address));
    let on_host = !module.is_gpu_code();
    let row = module.line_at(in_file);
    let row = on_host.then(|| module.numbered_line_at(in_file)).flatten().or(row);
    let function = module.function_at(in_file);
    // A step that leaves the code of an OpenCL kernel must not stop in what only called it.
    let row = row.filter(|_| function.as_ref().is_none_or(|own| module.separate_kernel_body(own).is_none()));
    let entry =
        function.as_ref().map(|function| function.entry).or_else(|| Some(module.symbol_at(in_file)?.address));
    let kind = match (&row, &function) {
        _ if is_trampoline(loaded, address) => CodeKind::Trampoline,
        (_, Some(function)) if module.separate_kernel_body(function).is_some() => CodeKind::Skipped,
        (None, _) => CodeKind::WithoutLines,
        _ if module.is_device_runtime(in_file) => CodeKind::Skipped,
        (_, Some(function))
            if function.is_kernel_stub() || skips.covers(&function.name, function.declaration.as_ref()) =>
        {
            CodeKind::Skipped
        }
        _ => CodeKind::WithLines,
    };
    let statement = row
        .as_ref()
        .filter(|row| row.is_statement)
        .map(|row| module.start_past_launch(row.range.start) == in_file || row.range.start == in_file);

    // A call's own file is that of the call within it, or for the innermost, that of the line.
    let mut own_source = module.source_at(in_file);
    let mut calls = Vec::new();
    for call in function.iter().flat_map(|function| function.inlined_at(in_file)) {
        calls.push(InlinedCall {
            entry: loaded.to_run_time(call.entry),
            call_site: call.call_site.clone(),
            begins_here: call.entry == in_file || call.ranges.iter().any(|range| range.start == in_file),
            skipped: skips.covers(&call.name, own_source.as_ref()),
        });
        own_source.clone_from(&call.call_site);
    }
    calls.reverse();
    let directive = module.directive_at(in_file).map(|region| &region.directive);
    let line = match directive {
        // The launch is one statement, whatever lines its code has.
        Some(_) if module.region_at(in_file).is_none() => directive.cloned(),
        Some(_) => None,
        None => row.map(|row| row.source).filter(|source| source.line != 0),
    };
    Position {
        function: entry.map(|entry| loaded.to_run_time(entry)),
        kind,
        calls,
        line,
        starts_statement: statement == Some(true),
        within_statement: statement == Some(false),
        on_host,
        carries_out_directive: directive.is_some(),
    }
}

fn is_trampoline(loaded: &LoadedModule, address: CodeAddress) -> bool {
    let (module, in_file) = (&loaded.module, loaded.to_file(address));
    let is_within = |name| {
        module
            .section(name)
            .is_some_and(|(start, bytes)| in_file.0.wrapping_sub(start.0) < bytes.len() as u64)
    };
    // The resolver has no symbol in a stripped loader, so all of the loader counts.
    LINKAGE_TABLES.into_iter().any(is_within) || loaded.name.contains("/ld-linux-")
}
