//! Offloaded regions in a run: where steps in them may end, and the word that the host runs one.

use wavebreak_api::{CodeAddress, Event, Focus, FrameIndex};
use wavebreak_symbols::{LoadedModule, Region};

use super::{Cause, Runner, return_of};
use crate::plan::RegionSites;
use crate::process::Process;

/// How many frames out a region is looked for.
const DEEPEST_SEARCH: usize = 64;

/// Where a step that enters the region ends.
pub fn entrances(loaded: &LoadedModule, region: &Region) -> Vec<CodeAddress> {
    let statements = loaded.module.statements_of(region);
    let has_body = statements.iter().any(|statement| !statement.is_heading);
    let body = statements.iter().filter(|statement| !(has_body && statement.is_heading));
    body.map(|statement| loaded.to_run_time(statement.address)).collect()
}

/// For a step that begins at `pc`, in the function of the focused frame.
pub fn sites_for_step(process: &mut Process, focus: Focus, pc: CodeAddress, enters: bool) -> RegionSites {
    let Some(loaded) = process.modules.at(pc).cloned() else { return RegionSites::default() };
    let (module, address) = (&loaded.module, loaded.to_file(pc));
    let Some(region) = module.region_at(address) else {
        let launched = module.directive_at(address).filter(|_| enters);
        // Each instance of a template has a region of its own there.
        let is_launched = |region: &&Region| launched.is_some_and(|own| own.directive == region.directive);
        let copies = module.regions().iter().filter(is_launched);
        let crossings = copies.flat_map(|region| entrances(&loaded, region)).collect();
        return RegionSites { crossings, ..RegionSites::default() };
    };

    let statements = module.statements_of(region);
    let (function, line) = (module.function_at(address), module.source_at(address).map(|source| source.line));
    let is_own = |address| function.as_ref().is_some_and(|function| function.contains(address));
    let next_iteration = statements.iter().find(|statement| Some(statement.line) == line);
    let crossings = statements.iter().filter(|statement| !is_own(statement.address)).chain(next_iteration);
    RegionSites {
        crossings: crossings.map(|statement| loaded.to_run_time(statement.address)).collect(),
        statements: statements.iter().map(|statement| loaded.to_run_time(statement.address)).collect(),
        exit: region.is_fallback.then(|| return_of(process, focus)).flatten(),
    }
}

impl Runner<'_> {
    /// At a breakpoint, or where a step has entered it: the user expects to be on a GPU there.
    pub(super) fn tell_of_fallback(&mut self, focus: Focus, cause: &Cause) {
        let modules = &self.process.modules;
        let depth = match (cause, &self.run.stepper) {
            _ if focus.task.is_wave() => 0,
            (Cause::Breakpoints(_), _) => DEEPEST_SEARCH,
            (Cause::Arrived(_), Some(stepper)) => modules.at(stepper.first_pc).map_or(0, |loaded| {
                let address = loaded.to_file(stepper.first_pc);
                (loaded.module.region_at(address).is_none() && loaded.module.directive_at(address).is_some())
                    .into()
            }),
            _ => 0,
        };
        let frames =
            self.process.frames(Focus { frame: FrameIndex(0), ..focus }).take(depth).map(|(_, frame)| frame);
        let mut own = frames
            .take_while(|frame| frame.module().is_some_and(|loaded| !loaded.module.regions().is_empty()));
        let Some(frame) = own.find(|frame| frame.region().is_some()) else { return };
        let has_gpu_code =
            frame.module().is_some_and(|loaded| !loaded.module.embedded_code_objects().is_empty());
        let reason = match has_gpu_code {
            true => "no GPU fits its code, or a clause or the environment keeps it here",
            false => "it was compiled for no AMD GPU",
        };
        self.shared.emit(Event::Notice(format!(
            "[This region is running on the host, in its fallback copy: {reason}. See \"wavebreak doctor\".]"
        )));
    }
}
