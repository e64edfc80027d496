//! A process's global memory, and the breakpoint instructions (sites) planted in it.
//!
//! Sites never show: reads give the program's own bytes, and writes keep the sites in place.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use nix::unistd::Pid;
use rustc_hash::FxHashSet;
use wavebreak_api::{BreakpointId, CodeAddress};

use crate::host::live::Live;
use crate::line_cache::LineCache;
use crate::reservations::Reservations;
use crate::target::Target;

/// That of a jump, with all of the last instruction that it reaches into.
const LONGEST_TRAP: u64 = 19;
const HOST_TRAP: [u8; 1] = [0xcc];
/// `int $3`, as some assemblers write it.
const LONG_HOST_TRAP: [u8; 2] = [0xcd, 0x03];

/// Who wants a site. Several may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User(BreakpointId),
    /// A step in progress.
    Plan,
    /// Holds the waves that were released to keep a stepped one company.
    Hold,
    /// Tells a run's errand of a launch, or of a wave's beginning.
    Errand,
    /// A function that may take a stepped thread past the return that its step waits for,
    Escape,
    /// and where it does take it.
    Landing,
    /// A function that launches a kernel, while launches are recorded.
    LaunchRecord,
    /// Where a function that an expression calls returns to.
    Call,
    /// An API function whose result is wanted,
    ApiEntry,
    /// and where such a call returns to.
    ApiReturn,
    /// An API function that a run is to stop at.
    ApiGoal,
    /// An API function whose calls are counted.
    Counter,
    /// The dynamic loader's hook, which tells of libraries.
    Loader,
    /// The debug library's, which tells of code objects.
    DebugLibrary(wavebreak_dbgapi::BreakpointId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trap {
    Host,
    /// The architecture's breakpoint instruction.
    Gpu(Vec<u8>),
    /// On the host, to a counter in the process. It gives way to `Host` when anything else needs its bytes.
    Jump(Vec<u8>),
}

impl Trap {
    fn is_on_gpu(&self) -> bool {
        matches!(self, Trap::Gpu(_))
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Trap::Host => &HOST_TRAP,
            Trap::Gpu(bytes) | Trap::Jump(bytes) => bytes,
        }
    }
}

struct Site {
    trap: Trap,
    original: Vec<u8>,
    owners: Vec<Owner>,
}

pub struct Memory {
    pub target: Target,
    pub reservations: Reservations,
    sites: RefCell<BTreeMap<u64, Site>>,
    /// Where a site is or has been.
    planted: RefCell<FxHashSet<u64>>,
    cache: LineCache<()>,
    changed: Cell<bool>,
    has_new_gpu_site: Cell<bool>,
}

impl Memory {
    pub fn open(pid: Pid) -> Result<Memory> {
        Ok(Memory::of(Target::Live(Live::open(pid)?)))
    }

    pub fn of(target: Target) -> Memory {
        let (reservations, sites, planted, cache, changed, has_new_gpu_site) = Default::default();
        Memory { target, reservations, sites, planted, cache, changed, has_new_gpu_site }
    }

    /// Call whenever anything may have run.
    pub fn forget(&self) {
        self.cache.clear();
        self.reservations.forget();
    }

    /// Records that we changed the program's state, here or in a register.
    pub fn note_change(&self) {
        self.forget();
        self.changed.set(true);
    }

    /// Whether there has been a change since the last call.
    pub fn take_changed(&self) -> bool {
        self.changed.take()
    }

    /// Whether a site has been planted in GPU code since the last call.
    pub fn take_new_gpu_site(&self) -> bool {
        self.has_new_gpu_site.take()
    }

    /// Reads as much as can be read, and returns how much that was.
    pub fn read_some(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.cache.read((), address, bytes, |address, bytes| {
            let count = self.read_fresh(address, bytes);
            match &self.target {
                Target::Live(live) => self.reservations.true_length(live, address, &bytes[..count]),
                Target::Core(_) => count,
            }
        })
    }

    /// Like `read_some`, for memory that may change under us. What is merely reserved reads as zeros.
    pub fn read_fresh(&self, address: u64, bytes: &mut [u8]) -> usize {
        let count = self.read_raw(address, bytes);
        for (&start, site) in self.sites.borrow().range(sites_near(address, count)) {
            for (in_site, in_buffer) in overlap(start, site.original.len(), address, count) {
                bytes[in_buffer] = site.original[in_site];
            }
        }
        count
    }

    pub fn read_u64(&self, address: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        let complete = self.read_some(address, &mut bytes) == bytes.len();
        complete.then(|| u64::from_le_bytes(bytes)).ok_or_else(|| inaccessible(address))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        if let Some(reserved) = self.reservations.first_in(self.target.live()?, address, bytes.len()) {
            return Err(inaccessible(reserved));
        }
        self.note_change();
        self.withdraw_jumps(address, bytes.len());
        let mut patched = bytes.to_vec();
        let mut sites = self.sites.borrow_mut();
        for (&start, site) in sites.range_mut(sites_near(address, bytes.len())) {
            for (in_site, in_buffer) in overlap(start, site.original.len(), address, bytes.len()) {
                site.original[in_site] = bytes[in_buffer];
                patched[in_buffer] = site.trap.bytes()[in_site];
            }
        }
        self.write_raw(address, &patched)
    }

    /// For bytes that the program never looks at.
    pub fn write_unnoticed(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.write_raw(address, bytes)
    }

    /// Does nothing in a core file, where nothing can come to a site.
    pub fn plant(&self, address: CodeAddress, trap: &Trap, owner: Owner) -> Result<()> {
        if self.target.core().is_some() {
            return Ok(());
        }
        if owner != Owner::Counter {
            self.withdraw_jump(address);
        }
        if let Some(site) = self.sites.borrow_mut().get_mut(&address.0) {
            if !site.owners.contains(&owner) {
                site.owners.push(owner);
            }
            return Ok(());
        }
        let mut original = vec![0; trap.bytes().len()];
        if self.read_fresh(address.0, &mut original) < original.len() {
            return Err(inaccessible(address.0));
        }
        self.write_raw(address.0, trap.bytes())?;
        self.planted.borrow_mut().insert(address.0);
        self.has_new_gpu_site.update(|had| had || trap.is_on_gpu());
        self.sites.borrow_mut().insert(address.0, Site { trap: trap.clone(), original, owners: vec![owner] });
        Ok(())
    }

    /// Takes `owner` off each of its sites that `keep` does not want.
    pub fn lift_unless(&self, owner: Owner, keep: impl Fn(CodeAddress) -> bool) {
        self.lift_where(|address, other| other == owner && !keep(address));
    }

    pub fn lift(&self, owner: Owner) {
        self.lift_owners(|other| other == owner);
    }

    pub fn lift_at(&self, address: CodeAddress, owner: Owner) {
        let mut sites = self.sites.borrow_mut();
        let has_ended = |_: &u64, site: &mut Site| !self.keep_owners(address.0, site, |other| other != owner);
        sites.extract_if(address.0..=address.0, has_ended).for_each(drop);
    }

    pub fn lift_owners(&self, chosen: impl Fn(Owner) -> bool) {
        self.lift_where(|_, owner| chosen(owner));
    }

    fn lift_where(&self, chosen: impl Fn(CodeAddress, Owner) -> bool) {
        self.sites.borrow_mut().retain(|&address, site| {
            self.keep_owners(address, site, |owner| !chosen(CodeAddress(address), owner))
        });
    }

    /// Returns whether any is left. If not, the program has its own code back.
    fn keep_owners(&self, address: u64, site: &mut Site, keep: impl Fn(Owner) -> bool) -> bool {
        site.owners.retain(|&owner| keep(owner));
        if site.owners.is_empty() {
            self.make_trap(address, site);
            // If this fails, the code has gone, and the trap with it.
            let _ = self.write_raw(address, &site.original);
        }
        !site.owners.is_empty()
    }

    /// Makes a site into a jump, unless another is in the way. No thread may be running.
    pub fn replace_with_jump(&self, address: CodeAddress, jump: Vec<u8>) -> bool {
        let mut original = vec![0; jump.len()];
        self.read_fresh(address.0, &mut original);
        let mut sites = self.sites.borrow_mut();
        let is_alone = sites.range(address.0 + 1..address.0 + jump.len() as u64).next().is_none();
        let Some(site) = sites.get_mut(&address.0).filter(|_| is_alone) else { return false };
        (site.original, site.trap) = (original, Trap::Jump(jump));
        self.write_raw(address.0, site.trap.bytes()).is_ok()
    }

    pub fn has_jump(&self, address: CodeAddress) -> bool {
        self.sites.borrow().get(&address.0).is_some_and(|site| matches!(site.trap, Trap::Jump(_)))
    }

    /// Makes the jump that covers `address`, if there is one, a trap again.
    pub fn withdraw_jump(&self, address: CodeAddress) {
        self.withdraw_jumps(address.0, 1);
    }

    fn withdraw_jumps(&self, address: u64, length: usize) {
        for (&start, site) in self.sites.borrow_mut().range_mut(sites_near(address, length)) {
            if overlap(start, site.original.len(), address, length).next().is_some() {
                self.make_trap(start, site);
            }
        }
    }

    /// The trap goes in first, so that a running thread never meets half a jump.
    fn make_trap(&self, address: u64, site: &mut Site) {
        if let Trap::Jump(_) = site.trap {
            let rest = site.original.split_off(HOST_TRAP.len());
            let after_trap = address + HOST_TRAP.len() as u64;
            let _ = self.write_raw(address, &HOST_TRAP).and_then(|()| self.write_raw(after_trap, &rest));
            site.trap = Trap::Host;
        }
    }

    pub fn lift_gpu_sites(&self) {
        for (address, site) in self.sites.borrow_mut().extract_if(.., |_, site| site.trap.is_on_gpu()) {
            let _ = self.write_raw(address, &site.original);
        }
    }

    /// Drops the sites in code that has been unloaded: its addresses may hold something else now.
    pub fn abandon_sites(&self, gone: impl Fn(CodeAddress) -> bool) {
        self.sites.borrow_mut().retain(|&address, _| !gone(CodeAddress(address)));
    }

    pub fn owners(&self, address: CodeAddress) -> Vec<Owner> {
        self.sites.borrow().get(&address.0).map(|site| site.owners.clone()).unwrap_or_default()
    }

    /// Gives `describe` each trap's address, its bytes and the program's own. A jump needs no tracer, and is left out.
    pub fn map_traps<T>(&self, describe: impl Fn(u64, &[u8], &[u8]) -> T) -> Vec<T> {
        let sites = self.sites.borrow();
        let traps = sites.iter().filter(|(_, site)| !matches!(site.trap, Trap::Jump(_)));
        traps.map(|(&address, site)| describe(address, site.trap.bytes(), &site.original)).collect()
    }

    pub fn has_site(&self, address: CodeAddress) -> bool {
        self.sites.borrow().contains_key(&address.0)
    }

    /// Whether a trap at `address` was neither one of our sites nor one that has been lifted since.
    pub fn is_programs_own_trap(&self, address: CodeAddress, trap: &Trap) -> bool {
        let holds = |start: CodeAddress, expected: &[u8]| {
            let mut bytes = vec![0; expected.len()];
            self.read_fresh(start.0, &mut bytes) == bytes.len() && bytes == expected
        };
        // The same two bytes may be the end of one instruction and the start of the next.
        let may_be_long = || *trap == Trap::Host && !self.planted.borrow().contains(&address.0);
        !self.has_site(address)
            && (holds(address, trap.bytes()) || (may_be_long() && holds(address.minus(1), &LONG_HOST_TRAP)))
    }

    /// Runs `step` with the program's own instruction back at `address`.
    pub fn without_site<T>(&self, address: CodeAddress, step: impl FnOnce() -> T) -> Result<T> {
        self.withdraw_jump(address);
        let site = self.sites.borrow().get(&address.0).map(|site| (site.original.clone(), site.trap.clone()));
        let Some((original, trap)) = site else { return Ok(step()) };
        self.write_raw(address.0, &original)?;
        let outcome = step();
        // The step may have ended the process.
        let _ = self.write_raw(address.0, trap.bytes());
        Ok(outcome)
    }

    /// Runs `work` with no trap in host code but one at `address`.
    pub fn with_only_trap_at<T>(&self, address: CodeAddress, work: impl FnOnce() -> T) -> Result<T> {
        self.plant(address, &Trap::Host, Owner::Call)?;
        self.clear_host_traps(self);
        let outcome = self.write_raw(address.0, &HOST_TRAP).map(|()| work());
        self.restore_host_traps();
        self.lift(Owner::Call);
        outcome
    }

    /// Puts the program's own host code into `copy`, which is this memory or a fork of it.
    pub fn clear_host_traps(&self, copy: &Memory) {
        self.write_host_sites(copy, |site| &site.original);
    }

    pub fn restore_host_traps(&self) {
        self.write_host_sites(self, |site| site.trap.bytes());
    }

    fn write_host_sites(&self, target: &Memory, bytes: impl Fn(&Site) -> &[u8]) {
        for (&address, site) in self.sites.borrow().iter().filter(|(_, site)| !site.trap.is_on_gpu()) {
            // A child does not inherit every mapping.
            let _ = target.write_raw(address, bytes(site));
        }
    }

    fn read_raw(&self, address: u64, bytes: &mut [u8]) -> usize {
        let mut count = 0;
        while count < bytes.len() {
            match self.target.read(address.wrapping_add(count as u64), &mut bytes[count..]) {
                0 => break,
                more => count += more,
            }
        }
        count
    }

    fn write_raw(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.target.live()?.write(address, bytes).map_err(|_| inaccessible(address))
    }
}

fn inaccessible(address: u64) -> anyhow::Error {
    anyhow!("Cannot access memory at address {address:#x}")
}

/// The start addresses of the sites that could reach into `length` bytes at `address`.
fn sites_near(address: u64, length: usize) -> std::ops::Range<u64> {
    address.saturating_sub(LONGEST_TRAP - 1)..address.saturating_add(length as u64)
}

/// For each byte that a site and a buffer share, its index in either.
fn overlap(
    site: u64,
    site_length: usize,
    buffer: u64,
    length: usize,
) -> impl Iterator<Item = (usize, usize)> {
    (0..site_length).filter_map(move |in_site| {
        let in_buffer = (site + in_site as u64).checked_sub(buffer)? as usize;
        (in_buffer < length).then_some((in_site, in_buffer))
    })
}
