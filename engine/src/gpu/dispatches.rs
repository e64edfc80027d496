//! What the waves of one dispatch share: its shape, its kernel's name, and their places in it.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;
use wavebreak_api::{
    Address, AgentId, CodeAddress, DispatchId, DispatchInfo, FenceScope, QueueId, TaskNumber, WavePosition,
};
use wavebreak_dbgapi as dbgapi;
use wavebreak_inspect::Launcher;
use wavebreak_symbols::ModuleMap;

use super::Gpu;
use super::preloading::preloads_arguments;
use super::register_set::RegisterSet;

pub struct Dispatch {
    pub facts: dbgapi::Dispatch,
    pub wave_is_work_item: bool,
    pub preloads_arguments: bool,
    pub launcher: OnceCell<Option<Rc<Launcher>>>,
    pub registers: OnceCell<Rc<RegisterSet>>,
    description: OnceCell<DispatchInfo>,
    name: OnceCell<String>,
}

impl Dispatch {
    pub fn description(&self, modules: &ModuleMap) -> DispatchInfo {
        self.description.get_or_init(|| describe(&self.facts, modules)).clone()
    }

    pub fn position_of(&self, wave: &dbgapi::Wave) -> Option<WavePosition> {
        let group = wave.work_group_coordinates?;
        let group_size = std::array::from_fn(|axis| {
            let full = u32::from(self.facts.work_group_size[axis]);
            self.facts.grid_size[axis].saturating_sub(group[axis].saturating_mul(full)).min(full)
        });
        Some(WavePosition {
            dispatch: DispatchId(self.facts.id.0),
            group,
            group_size,
            index_in_group: wave.number_in_work_group?,
        })
    }
}

impl Gpu {
    pub fn dispatches(&mut self, modules: &ModuleMap) -> Result<Vec<DispatchInfo>> {
        self.hold()?;
        let describe = |id| Ok(describe(&self.read_dispatch(id)?.facts, modules));
        let mut dispatches =
            self.list(dbgapi::Process::dispatches)?.into_iter().map(describe).collect::<Result<Vec<_>>>()?;
        dispatches.sort_by_key(|dispatch| dispatch.id);
        Ok(dispatches)
    }

    pub(super) fn shared_dispatch(&mut self, id: dbgapi::DispatchId) -> Result<Rc<Dispatch>> {
        if !self.dispatches.contains_key(&id) {
            self.dispatches.insert(id, Rc::new(self.read_dispatch(id)?));
        }
        Ok(Rc::clone(&self.dispatches[&id]))
    }

    /// Unknown for a wave that began before the debugger attached.
    pub fn dispatch_of(&self, number: TaskNumber, modules: &ModuleMap) -> Option<DispatchInfo> {
        Some(describe(&self.wave(number).ok()?.dispatch.as_ref()?.facts, modules))
    }

    /// The bare name of the wave's kernel.
    pub fn wave_name(&self, number: TaskNumber, modules: &ModuleMap) -> Result<String> {
        let Some(dispatch) = &self.wave(number)?.dispatch else { return Ok(String::new()) };
        let entry = dispatch.facts.kernel_entry;
        let name =
            || region_title(modules, entry).or_else(|| Some(bare_name(&modules.symbol_offset(entry)?.name)));
        // After an attach, a dispatch may be known before its code is.
        let known = dispatch.name.get().or_else(|| name().map(|name| dispatch.name.get_or_init(|| name)));
        Ok(known.cloned().unwrap_or_default())
    }

    /// GCC launches teams × lanes × threads, and runs one thread in all the lanes of a wave. Here its
    /// dispatches have the shape of LLVM's: a work-group for each team, and a work-item for each thread.
    fn read_dispatch(&self, id: dbgapi::DispatchId) -> Result<Dispatch> {
        let mut dispatch = self.process.dispatch(id)?;
        let is_from_gcc = self.code_objects.is_from_gcc(dispatch.kernel_entry);
        let ([teams, ..], [width, _, threads]) = (dispatch.grid_size, dispatch.work_group_size);
        let wave_is_work_item = is_from_gcc && width == 1;
        if wave_is_work_item {
            dispatch.grid_size = [teams.saturating_mul(threads.into()), 1, 1];
            dispatch.work_group_size = [threads, 1, 1];
            dispatch.dimensions = 1;
        }
        Ok(Dispatch {
            preloads_arguments: preloads_arguments(dispatch.kernel_descriptor, &self.memory),
            facts: dispatch,
            wave_is_work_item,
            name: Default::default(),
            launcher: Default::default(),
            registers: Default::default(),
            description: Default::default(),
        })
    }
}

pub fn region_title(modules: &ModuleMap, entry: u64) -> Option<String> {
    let loaded = modules.at(CodeAddress(entry))?;
    Some(loaded.module.region_at(loaded.to_file(CodeAddress(entry)))?.title())
}

fn describe(dispatch: &dbgapi::Dispatch, modules: &ModuleMap) -> DispatchInfo {
    let fence = |scope| match scope {
        dbgapi::FenceScope::None => None,
        dbgapi::FenceScope::Agent => Some(FenceScope::Agent),
        dbgapi::FenceScope::System => Some(FenceScope::System),
    };
    DispatchInfo {
        id: DispatchId(dispatch.id.0),
        agent: AgentId(dispatch.agent.0),
        queue: QueueId(dispatch.queue.0),
        packet: dispatch.packet_id,
        grid: dispatch.grid_size,
        group_size: dispatch.work_group_size.map(u32::from),
        barrier: dispatch.barrier,
        acquire: fence(dispatch.acquire_fence),
        release: fence(dispatch.release_fence),
        shared_bytes: dispatch.group_segment_size,
        private_bytes: dispatch.private_segment_size,
        descriptor: Address::global(dispatch.kernel_descriptor),
        arguments: Address::global(dispatch.kernel_arguments),
        completion_signal: Address::global(dispatch.completion_signal),
        entry: CodeAddress(dispatch.kernel_entry),
        kernel: region_title(modules, dispatch.kernel_entry)
            .or_else(|| Some(modules.symbol_offset(dispatch.kernel_entry)?.name)),
    }
}

/// A function's name without namespaces, template arguments or parameters.
fn bare_name(demangled: &str) -> String {
    let mut depth = 0u32;
    let outside_brackets = |&character: &char| {
        let was_outside = depth == 0;
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside && depth == 0
    };
    let plain: String = demangled.chars().filter(outside_brackets).collect();
    plain.trim_end().rsplit([':', ' ']).next().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::bare_name;

    #[test]
    fn a_bare_name_has_no_scopes_or_brackets() {
        assert_eq!(bare_name("plain"), "plain");
        assert_eq!(bare_name("(anonymous namespace)::inner::f(int, float*)"), "f");
        assert_eq!(bare_name("void ns::g<ns::pair<int, int> >(ns::pair<int, int>) [clone .kd]"), "g");
    }
}
