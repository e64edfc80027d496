//! Corrects the runtime's cores that lack the padding which their headers announce before the memory.
//!
//! ROCm 7.2 writes such files. Their size does not show it, so a queue's own records have to.

use object::LittleEndian as LE;

use super::part::Segment;

/// In the note: the sizes and counts that end its header, which the runtime's state, agents and queues follow.
const RUNTIME_SIZE: usize = 16;
const AGENT_COUNT: usize = 24;
const QUEUE_COUNT: usize = 32;
const NOTE_HEADER: usize = 40;
/// In the driver's snapshot of a queue.
const RING: usize = 8;
const WRITE_INDEX: usize = 16;
/// In the runtime's `amd_queue_t`, the ring's address comes this far before the write index.
const RING_BEFORE_WRITE_INDEX: u64 = 0x30;
const LONGEST_PADDING: u64 = 15;

/// `read` gives the word at an offset in the file.
pub fn correct(memory: &mut [Segment], notes_end: u64, gpu_state: &[u8], read: impl Fn(u64) -> Option<u64>) {
    let first = memory.iter().map(|segment| segment.p_offset.get(LE)).min();
    let Some(padding @ 1..=LONGEST_PADDING) = first.and_then(|first| first.checked_sub(notes_end)) else {
        return;
    };
    let is_early = |(address, ring): (u64, u64)| {
        let stated = memory.iter().find_map(|segment| {
            let within = address.checked_sub(segment.p_vaddr.get(LE))?;
            segment.p_offset.get(LE).checked_add(within).filter(|_| within < segment.p_filesz.get(LE))
        });
        stated.is_some_and(|stated| read(stated) != Some(ring) && read(stated - padding) == Some(ring))
    };
    if rings(gpu_state).into_iter().flatten().any(is_early) {
        for segment in memory {
            segment.p_offset.set(LE, segment.p_offset.get(LE) - padding);
        }
    }
}

/// For each queue, where in memory its ring's address is kept, and that address.
fn rings(state: &[u8]) -> Option<impl Iterator<Item = (u64, u64)>> {
    let word = |bytes: &[u8], at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let count_and_size = |at| word(state, at).map(|pair| (pair as u32 as usize, (pair >> 32) as usize));
    let ((agents, agent_size), (queues, queue_size)) =
        (count_and_size(AGENT_COUNT)?, count_and_size(QUEUE_COUNT)?);
    let after_runtime = state.get(NOTE_HEADER..)?.get(word(state, RUNTIME_SIZE)? as usize..)?;
    let snapshots = after_runtime.get(agents * agent_size..)?.chunks(queue_size.max(1)).take(queues);
    Some(snapshots.filter_map(move |queue| {
        Some((word(queue, WRITE_INDEX)?.checked_sub(RING_BEFORE_WRITE_INDEX)?, word(queue, RING)?))
    }))
}
