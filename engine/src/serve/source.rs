//! Finding and reading source files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wavebreak_api::request::*;
use wavebreak_api::{CodeAddress, PlaceSpec, Settings, SourceFile, SourceLine, SourceText};
use wavebreak_symbols::Module;

use crate::breakpoint::{embedded, unknown_place};
use crate::debugger::Debugger;

const LARGEST_SOURCE: u64 = 64 << 20;
/// Generated files have lines of megabytes, which no terminal can show.
const LONGEST_LINE: usize = 64 << 10;

impl Debugger {
    fn all_modules(&self) -> impl Iterator<Item = &Module> {
        let loaded = self.modules().iter().map(|loaded| &loaded.module);
        loaded.chain(embedded(self.modules())).map(|module| &**module)
    }
}

impl Serve<FindSource> for Debugger {
    fn serve(&mut self, FindSource { focus, place }: FindSource) -> Result<SourceLine> {
        let found = match &place {
            PlaceSpec::Address { expression } => {
                let address =
                    CodeAddress(self.inspect(focus, |context| context.evaluate_address(expression))?.offset);
                return self
                    .modules()
                    .place(address)
                    .source
                    .with_context(|| format!("No line number information available for address {address}"));
            }
            &PlaceSpec::Line { ref file, line } => self
                .all_modules()
                .find_map(|module| module.find_source_file(file))
                .or_else(|| self.shared.run_time_sources.find(file))
                .map(|file| SourceLine { file, line }),
            PlaceSpec::Function { name, file } => self.all_modules().find_map(|module| {
                let found = module.find_function(name, file.as_deref()).into_iter().next()?;
                let function = module.function_at(found.address).filter(|_| found.inline_depth == 0);
                function.and_then(|function| function.declaration.clone()).or(found.source)
            }),
        };
        Ok(found.ok_or_else(|| unknown_place(&place, self.modules()))?)
    }
}

impl Serve<ReadSource> for Debugger {
    fn serve(&mut self, ReadSource { file }: ReadSource) -> Result<SourceText> {
        if let Some(text) = self.shared.run_time_sources.text(&file) {
            return Ok(SourceText { lines: lines(&text?), newer_than_program: false });
        }
        // Only regular files: a name from the debug information could be that of a pipe or a device.
        let Some(path) = candidates(&file, &self.shared.settings).into_iter().find(|path| path.is_file())
        else {
            let text = self.all_modules().find_map(|module| module.embedded_source(&file));
            let text = text.with_context(|| format!("{}: No such file or directory.", file.name))?;
            return Ok(SourceText { lines: lines(&text), newer_than_program: false });
        };
        let metadata = path.metadata()?;
        ensure!(metadata.len() <= LARGEST_SOURCE, "{} is too large to show: the limit is 64 MiB.", file.name);
        let bytes = std::fs::read(&path).with_context(|| file.name.clone())?;
        let built =
            self.all_modules().find(|module| module.unit_of(&file).is_some()).and_then(Module::modified);
        let newer_than_program =
            built.zip(metadata.modified().ok()).is_some_and(|(built, edited)| edited > built);
        Ok(SourceText {
            lines: lines(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')),
            newer_than_program,
        })
    }
}

impl Serve<LocateSource> for Debugger {
    fn serve(&mut self, LocateSource { file }: LocateSource) -> Result<Option<PathBuf>> {
        let found = candidates(&file, &self.shared.settings).into_iter().find(|path| path.is_file());
        Ok(found.map(std::path::absolute).transpose()?)
    }
}

fn lines(text: &str) -> Vec<String> {
    let shortened = |line: &str| match line.len() > LONGEST_LINE {
        true => format!("{}...", &line[..line.floor_char_boundary(LONGEST_LINE)]),
        false => line.into(),
    };
    text.lines().map(shortened).collect()
}

/// Where a file may be now, in gdb's order.
fn candidates(file: &SourceFile, settings: &Settings) -> Vec<PathBuf> {
    let mut rules = settings.source_substitutions.iter();
    let substituted = rules.find_map(|(from, to)| Some(to.join(file.path.strip_prefix(from).ok()?)));
    let name = Path::new(&file.name);
    let tails = [name.strip_prefix("/").unwrap_or(name), name.file_name().unwrap_or_default().as_ref()];
    let under = |directory: &Path| tails.map(|tail| directory.join(tail));
    let chosen = settings.source_directories.iter().flat_map(|directory| under(directory));
    chosen.chain([substituted.unwrap_or_else(|| file.path.clone())]).chain(under(Path::new("."))).collect()
}
