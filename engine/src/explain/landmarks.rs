//! What lies at and around an address: mappings, a kernel's arguments and variables.

use wavebreak_api::{
    AccessKind, Address, AddressFlaw, Extent, Focus, KnownAllocation, Landmark, Mapping, PrintOptions, Space,
};
use wavebreak_inspect::{Launch, Machine, Session};
use wavebreak_symbols::location::amdgpu::END_OF_USER_MEMORY;

use crate::process::Process;

const POINTER_SIZE: usize = 8;
/// Of one argument that is searched for pointers.
const MOST_BYTES: u64 = 4096;
/// An `int` as the index of an array of 8-byte elements.
const REACH_OF_NULL: u64 = 8 << 31;
/// Memory that the GPU's driver maps has one of these in its name.
const DRIVER_FILES: [&str; 2] = ["/dev/", "/memfd:"];

/// The surroundings of one dispatch.
pub struct Landmarks {
    mappings: Vec<Mapping>,
    /// Names and values.
    pub arguments: Vec<(String, String)>,
    pointers: Vec<(String, u64)>,
}

impl Landmarks {
    pub fn around(process: &mut Process, session: &mut Session, wave: Focus) -> Landmarks {
        let mut landmarks = Landmarks {
            mappings: process.memory.target.mappings(),
            arguments: Vec::new(),
            pointers: Vec::new(),
        };
        // Without its dispatch, a wave has no arguments to go by.
        let _ = process.inspect(wave, session, |context| {
            let launch = Launch::of(context.machine, context.modules)?;
            for (shown, argument) in
                context.kernel_arguments(&PrintOptions::default())?.into_iter().zip(&launch.kernel.arguments)
            {
                let mut bytes = vec![0; argument.size.min(MOST_BYTES) as usize];
                context.machine.read_memory(launch.address_of(argument), None, &mut bytes)?;
                landmarks.note_pointers(&shown.value.name, &bytes, argument.is_pointer());
                landmarks.arguments.push((shown.value.name, shown.value.text));
            }
            Ok(())
        });
        landmarks
    }

    /// A structure's words count if they point at something.
    fn note_pointers(&mut self, name: &str, bytes: &[u8], is_pointer: bool) {
        for (index, word) in bytes.as_chunks::<POINTER_SIZE>().0.iter().enumerate() {
            let target = u64::from_le_bytes(*word);
            if is_pointer || self.mapping_at(target).is_some() {
                let part = (bytes.len() > POINTER_SIZE)
                    .then(|| format!("the pointer at byte {} of ", index * POINTER_SIZE));
                self.pointers.push((format!("{}argument {name}", part.unwrap_or_default()), target));
            }
        }
    }

    /// The runtime reserves far more than it uses. Video memory is mapped, though the host may not touch it.
    fn mapping_at(&self, address: u64) -> Option<&Mapping> {
        let mapping =
            self.mappings.get(self.mappings.partition_point(|mapping| mapping.range.end <= address))?;
        let is_in_use = !mapping.permissions.starts_with("---") || is_drivers(mapping);
        (is_in_use && mapping.range.contains(&address)).then_some(mapping)
    }

    /// Why the access may have faulted.
    pub fn flaw(
        &self,
        machine: &dyn Machine,
        address: Address,
        kind: AccessKind,
        size: u32,
    ) -> Option<AddressFlaw> {
        let last = address.offset.saturating_add(u64::from(size.max(1)) - 1);
        if address.space != Space::Global {
            let dispatch = machine.wave()?.dispatch.as_ref()?;
            let limit =
                if address.space == Space::Local { dispatch.shared_bytes } else { dispatch.private_bytes };
            return (last >= limit).then_some(AddressFlaw::BeyondSegment);
        }
        match self.mapping_at(address.offset).and(self.mapping_at(last)) {
            None if last >= END_OF_USER_MEMORY => Some(AddressFlaw::OutOfRange),
            None => Some(AddressFlaw::Unmapped),
            Some(_) if kind == AccessKind::Atomic && !address.offset.is_multiple_of(size.into()) => {
                Some(AddressFlaw::Misaligned)
            }
            Some(mapping) if is_drivers(mapping) => None,
            Some(mapping)
                if matches!(kind, AccessKind::Write | AccessKind::Atomic)
                    && !mapping.permissions.contains('w') =>
            {
                Some(AddressFlaw::ReadOnly)
            }
            Some(_) => Some(AddressFlaw::HostOnly),
        }
    }

    /// The runtime takes what it shares with the GPU from memory without a name.
    pub fn may_be_shared(&self, address: Address) -> bool {
        self.mapping_at(address.offset).is_some_and(|mapping| mapping.file.is_empty())
    }

    /// The one that holds `address`, or else the one that it misses by least.
    pub fn nearest(&self, process: &Process, address: Address) -> Option<Landmark> {
        let named = self
            .named(process, address)
            .into_iter()
            .chain(null_near(address))
            .min_by_key(|landmark| (gap(landmark), landmark.distance.unsigned_abs()));
        let mappings =
            self.mappings.iter().filter(|mapping| is_drivers(mapping) && address.space == Space::Global);
        let unnamed =
            mappings.map(|mapping| self.landmark("GPU memory".into(), mapping.range.start, address));
        named.or_else(|| unnamed.min_by_key(gap))
    }

    pub fn holding(&self, process: &Process, address: Address) -> Option<Landmark> {
        let holders = self.named(process, address).into_iter().filter(|landmark| gap(landmark) == 0);
        holders.min_by_key(|landmark| landmark.distance)
    }

    fn named(&self, process: &Process, address: Address) -> Vec<Landmark> {
        if address.space != Space::Global {
            return Vec::new();
        }
        let arguments = self.pointers.iter().map(|(name, start)| match process.allocation_at(*start) {
            Some(allocation) => in_allocation(name.clone(), *start, allocation, address),
            None => self.landmark(name.clone(), *start, address),
        });
        let allocation = process.allocation_near(address.offset);
        let allocation =
            allocation.map(|near| in_allocation(near.id.to_string(), near.start.offset, near, address));
        arguments.chain(variable_at(process, address)).chain(allocation).collect()
    }

    fn landmark(&self, name: String, start: u64, address: Address) -> Landmark {
        Landmark {
            name,
            start: Address::global(start),
            extent: self.mapping_at(start).map(|mapping| Extent::Mapping(mapping.range.end - start)),
            distance: address.offset.wrapping_sub(start) as i64,
            allocation: None,
        }
    }
}

fn in_allocation(name: String, start: u64, allocation: KnownAllocation, address: Address) -> Landmark {
    Landmark {
        name,
        start: Address::global(start),
        extent: Some(Extent::Allocation(allocation.size.saturating_sub(start - allocation.start.offset))),
        distance: address.offset.wrapping_sub(start) as i64,
        allocation: Some(allocation),
    }
}

fn variable_at(process: &Process, address: Address) -> Option<Landmark> {
    let address = wavebreak_api::CodeAddress(address.offset);
    let loaded = process.modules.at(address)?;
    let symbol = loaded.symbol_at(address)?;
    let start = loaded.to_run_time(symbol.address);
    Some(Landmark {
        name: symbol.name,
        start: start.into(),
        extent: Some(Extent::Allocation(symbol.size)),
        distance: address.0.wrapping_sub(start.0) as i64,
        allocation: None,
    })
}

/// For a null pointer that the kernel has read from memory, and so is none of its arguments.
fn null_near(address: Address) -> Option<Landmark> {
    let distance = address.offset as i64;
    (address.space == Space::Global && distance.unsigned_abs() < REACH_OF_NULL).then(|| Landmark {
        name: "a null pointer".into(),
        start: Address::global(0),
        extent: None,
        distance,
        allocation: None,
    })
}

fn is_drivers(mapping: &Mapping) -> bool {
    DRIVER_FILES.iter().any(|start| mapping.file.starts_with(start))
}

/// By how many bytes the address misses it.
fn gap(landmark: &Landmark) -> u64 {
    let size = landmark.extent.map_or(1, |extent| extent.bytes().max(1));
    u64::try_from(landmark.distance)
        .map_or(landmark.distance.unsigned_abs(), |distance| distance.saturating_sub(size - 1))
}
