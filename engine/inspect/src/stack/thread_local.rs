//! Finds a thread's block of a module's thread-local storage, from glibc's own tables.

use anyhow::{Context as _, Result, bail};
use wavebreak_api::Address;
use wavebreak_symbols::location::Location;
use wavebreak_symbols::{LoadedModule, ModuleMap, ThreadLocalSlot};

use super::LaneView;
use crate::Machine;

/// In `struct r_debug`.
const FIRST_LINK: u64 = 8;
/// In `struct link_map`.
const LINK_DYNAMIC_SECTION: u64 = 16;
const LINK_NEXT: u64 = 24;
const MOST_LINKS: usize = 1 << 16;

/// In the thread's control block: the vector of its blocks, whose length lies just before it.
const BLOCK_VECTOR: u64 = 8;
const VECTOR_ENTRY_SIZE: u64 = 16;
const UNALLOCATED: u64 = u64::MAX;

/// glibc describes each private field for debuggers in three words, of which this is its offset.
const DESCRIBED_OFFSET: u64 = 8;

const UNKNOWN_BLOCK: &str = "The C library does not say where a library's thread-local storage is.";

/// Of what `module` defines at `offset`, or of the variable that the loader has put in its place.
pub(super) fn address(
    machine: &dyn Machine,
    modules: &ModuleMap,
    module: &LoadedModule,
    offset: u64,
) -> Result<Address> {
    let tables = Tables { view: LaneView { machine, lane: None }, modules };
    let register = machine.register_named("fs_base").context("Thread-local storage needs a host thread.")?;
    let thread = Location::register(register).read_unsigned(&tables.view, 8)?;
    if thread == 0 {
        bail!("The thread has no thread-local storage yet.");
    }
    let word = |slot| tables.word(module.to_run_time(slot).0).ok().filter(|word| *word != 0);
    match module.module.bindings().thread_local_slot(offset) {
        Some(ThreadLocalSlot::Distance(slot)) if let Some(distance) = word(slot) => {
            Ok(Address::global(thread.wrapping_add(distance)))
        }
        Some(ThreadLocalSlot::ModuleAndOffset(slot)) if let Some(number) = word(slot) => {
            let mut candidates = [module].into_iter().chain(modules.on_host());
            let holder =
                candidates.find(|loaded| tables.number(loaded) == Some(number)).context(UNKNOWN_BLOCK)?;
            let offset = tables.word(module.to_run_time(slot).0.wrapping_add(8))?;
            Ok(block(&tables, thread, holder)?.plus(offset))
        }
        _ => Ok(block(&tables, thread, module)?.plus(offset)),
    }
}

fn block(tables: &Tables, thread: u64, module: &LoadedModule) -> Result<Address> {
    // What was loaded at the start lies just below the control block, in every thread.
    if let Some(distance) = tables.field(module, "l_tls_offset").filter(|distance| *distance as i64 > 0) {
        return Ok(Address::global(thread.wrapping_sub(distance)));
    }
    let number = tables.number(module).context(UNKNOWN_BLOCK)?;
    let vector = tables.word(thread.wrapping_add(BLOCK_VECTOR))?;
    let entry = |number: u64| tables.word(vector.wrapping_add(number.wrapping_mul(VECTOR_ENTRY_SIZE)));
    match if number <= entry(u64::MAX)? { entry(number)? } else { UNALLOCATED } {
        0 | UNALLOCATED => bail!("This thread has not yet used the thread-local storage of {}.", module.name),
        block => Ok(Address::global(block)),
    }
}

struct Tables<'a> {
    view: LaneView<'a>,
    modules: &'a ModuleMap,
}

impl Tables<'_> {
    /// A module's place in each thread's vector of blocks.
    fn number(&self, module: &LoadedModule) -> Option<u64> {
        let has_first = self
            .modules
            .program()
            .is_some_and(|program| program.name == module.name && program.module.has_thread_locals());
        if has_first { Some(1) } else { self.field(module, "l_tls_modid") }
    }

    /// A private field of the loader's record of a module.
    fn field(&self, module: &LoadedModule, name: &str) -> Option<u64> {
        let description = self.symbol(&format!("_thread_db_link_map_{name}"))?;
        let offset = self.word(description.wrapping_add(DESCRIBED_OFFSET)).ok()? as u32;
        self.word(self.link(module)?.wrapping_add(offset.into())).ok()
    }

    fn link(&self, module: &LoadedModule) -> Option<u64> {
        let dynamic_section = module.to_run_time(module.module.dynamic_section()?.start).0;
        let at =
            |address: u64, offset| self.word(address.wrapping_add(offset)).ok().filter(|word| *word != 0);
        let links =
            std::iter::successors(at(self.symbol("_r_debug")?, FIRST_LINK), |link| at(*link, LINK_NEXT));
        links.take(MOST_LINKS).find(|link| at(*link, LINK_DYNAMIC_SECTION) == Some(dynamic_section))
    }

    fn symbol(&self, name: &str) -> Option<u64> {
        self.modules.iter().find_map(|loaded| Some(loaded.address_of(name)?.0))
    }

    fn word(&self, address: u64) -> Result<u64> {
        Location::memory(Address::global(address)).read_unsigned(&self.view, 8)
    }
}
