//! Finds the buffer or allocation at an address, or near it.

use wavebreak_api::{Address, KnownAllocation, ObjectDetail, ObjectMemory};

use super::amd_opencl::device_address;
use super::objects::Object;
use crate::process::Process;

impl Process {
    /// The one that holds `address`, or held it until it was freed.
    pub fn allocation_at(&self, address: u64) -> Option<KnownAllocation> {
        self.allocation_near(address).filter(|found| miss(address, found.start, found.size) == 0)
    }

    /// The same, or else the one that `address` misses by least. None is named that may have been freed unseen.
    pub fn allocation_near(&self, address: u64) -> Option<KnownAllocation> {
        let objects = &self.explorer.objects;
        let alive = objects.all.iter().filter(|(_, object)| !object.is_doubtful);
        let alive = alive.filter_map(|(id, object)| Some((id, object, self.address_of(object)?, None)));
        let freed = objects.freed.iter().filter_map(|freed| {
            let start = memory_of(&freed.object)?.address?;
            Some((&freed.id, &freed.object, start, Some(&freed.freed_at)))
        });
        let candidates = alive.chain(freed).filter_map(|(&id, object, start, freed_at)| {
            let size = memory_of(object)?.size?;
            let missed_by = miss(address, start, size);
            (freed_at.is_none() || missed_by == 0).then_some((missed_by, id, object, start, size, freed_at))
        });
        let (_, id, object, start, size, freed_at) = candidates.min_by_key(|candidate| candidate.0)?;
        let [made_by, freed_by] =
            [object.made_at.as_ref(), freed_at].map(|site| site.map(|site| site.describe(&self.modules)));
        Some(KnownAllocation { id, start, size, made_by, freed_by })
    }

    pub(super) fn address_of(&self, object: &Object) -> Option<Address> {
        let memory = memory_of(object).filter(|memory| memory.size.is_some())?;
        memory.address.or_else(|| device_address(&self.memory, object.handle).map(Address::global))
    }
}

fn memory_of(object: &Object) -> Option<&ObjectMemory> {
    let ObjectDetail::Memory(memory) = &object.detail else { return None };
    Some(memory)
}

/// By how many bytes.
fn miss(address: u64, start: Address, size: u64) -> u64 {
    match address.checked_sub(start.offset) {
        Some(within) => within.saturating_sub(size.saturating_sub(1)),
        None => start.offset - address,
    }
}
