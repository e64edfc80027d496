//! What a debugger can ask about events, queues and GPUs.

use bytemuck::Pod;
use nix::errno::Errno;

use super::call::{Arguments, Outcome};
use super::exceptions::Source;
use super::process::{APERTURES, Process};
use crate::abi::{self, DebugEvent, DeviceEntry, QueryException, QueueEntry, Snapshot, exception};
use crate::hardware::{self, Hardware};

impl Process {
    /// Reports one source with an exception that is wanted, and clears the exceptions named in the request.
    pub fn next_event(&mut self, request: DebugEvent) -> Outcome<DebugEvent> {
        let debugging = self.debugging()?;
        let wanted = debugging.pending.iter().find(|&(_, pending)| pending & debugging.wanted != 0);
        let source = *wanted.ok_or(Errno::EAGAIN)?.0;
        let exceptions = debugging.collect(source, request.exceptions);
        let (gpu_id, queue_id) = match source {
            Source::Queue(id) => (self.queues.get(&id).map_or(0, |queue| queue.request.gpu_id), id),
            Source::Gpu(gpu) => (hardware::gpu_id(gpu), 0),
            Source::Process => (0, 0),
        };
        Ok(DebugEvent { exceptions, gpu_id, queue_id })
    }

    pub fn describe_exception(&mut self, arguments: Arguments) -> Outcome {
        let request: QueryException = arguments.get()?;
        if !(1..=u64::BITS).contains(&request.code) {
            return Err(Errno::EINVAL.into());
        }
        let asked = exception::with_code(request.code);
        let source = self.source_of(asked, request.source_id)?;
        let clear = if request.clear != 0 { asked } else { 0 };
        if self.debugging()?.collect(source, clear) & asked == 0 {
            return Err(Errno::ENODATA.into());
        }
        let mut info = match (source, asked) {
            (_, exception::RUNTIME) => bytemuck::bytes_of(&self.runtime).to_vec(),
            (Source::Gpu(gpu), exception::PAGE_FAULT) => {
                let fault = &mut self.gpus[gpu].page_fault;
                let fault = if request.clear != 0 { fault.take() } else { *fault };
                bytemuck::cast_slice(fault.as_slice()).to_vec()
            }
            _ => Vec::new(),
        };
        let info_size = info.len() as u32;
        info.truncate(request.info_size as usize);
        arguments.memory.write(request.info, &info)?;
        arguments.put(QueryException { info_size, ..request })
    }

    fn source_of(&self, exception: u64, id: u32) -> Result<Source, Errno> {
        if exception & exception::OF_QUEUES != 0 {
            self.queues.contains_key(&id).then_some(Source::Queue(id)).ok_or(Errno::EINVAL)
        } else if exception & exception::OF_DEVICES != 0 {
            self.gpu_with_id(id).map(Source::Gpu)
        } else {
            Ok(Source::Process)
        }
    }

    pub fn snapshot_queues(&mut self, arguments: Arguments) -> Outcome {
        let debugging = self.debugging.as_mut().ok_or(Errno::EINVAL)?;
        write_snapshot(arguments, self.queues.values(), |queue, clear| QueueEntry {
            exceptions: debugging.collect(Source::Queue(queue.id), clear),
            ring: queue.request.ring,
            write_index: queue.request.write_index,
            read_index: queue.request.read_index,
            save_area: queue.request.save_area,
            id: queue.id,
            gpu_id: queue.request.gpu_id,
            ring_size: queue.request.ring_size,
            kind: abi::AQL_QUEUE,
            save_area_size: queue.request.save_area_size,
            reserved: 0,
        })
    }

    pub fn snapshot_gpus(&mut self, arguments: Arguments) -> Outcome {
        let hardware = self.hardware;
        let debugging = self.debugging()?;
        write_snapshot(arguments, 0..hardware.gpus, |gpu, clear| {
            device_entry(&hardware, gpu, debugging.collect(Source::Gpu(gpu), clear))
        })
    }
}

/// Writes as many entries as there is room for, but reports how many there are.
fn write_snapshot<Item, Entry: Pod>(
    arguments: Arguments,
    items: impl ExactSizeIterator<Item = Item>,
    mut describe: impl FnMut(Item, u64) -> Entry,
) -> Outcome {
    let request: Snapshot = arguments.get()?;
    let count = items.len() as u32;
    for (index, item) in (0..u64::from(request.count)).zip(items) {
        let address = request.entries.wrapping_add(index * u64::from(request.entry_size));
        arguments.memory.write_within(address, &describe(item, request.clear), request.entry_size)?;
    }
    arguments.put(Snapshot {
        count,
        entry_size: request.entry_size.min(size_of::<Entry>() as u32),
        ..request
    })
}

fn device_entry(hardware: &Hardware, gpu: usize, exceptions: u64) -> DeviceEntry {
    let model = hardware.model();
    DeviceEntry {
        exceptions,
        apertures: APERTURES,
        gpu_id: hardware::gpu_id(gpu),
        location_id: hardware::location_id(gpu),
        vendor_id: hardware::VENDOR_ID,
        device_id: model.device_id,
        revision: model.revision,
        subsystem: [0; 2],
        firmware_version: hardware::FIRMWARE_VERSION,
        target_version: model.target_version,
        simds: hardware.simds(),
        waves_per_simd: hardware.waves_per_simd(),
        arrays: hardware.engines_per_die(),
        arrays_per_engine: 1,
        dies: hardware.dies,
        capability: hardware.capability(),
        debug_properties: hardware.debug_properties(),
    }
}
