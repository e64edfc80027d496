//! The GPU's note in a core file: the driver's snapshots of the runtime, the GPUs and the queues.
//!
//! The library trusts the note's counts, and gives up for good on a queue whose memory is missing,
//! so a note from a file goes through here first.

use std::ops::Range;

const VERSION: u64 = 1;
const HEADER_BYTES: usize = 40;
const QUEUE_COUNT_AT: usize = 32;
/// Up to the size of the save area, in the driver's `kfd_queue_snapshot_entry`.
const SMALLEST_QUEUE_ENTRY: usize = 64;

pub struct CoreState {
    /// The header, the runtime and the GPUs.
    start: Vec<u8>,
    queues: Vec<Vec<u8>>,
    /// Where the runtime keeps its list of code objects, an `r_debug`; 0 if it was not running.
    pub code_object_list: u64,
}

impl CoreState {
    /// `None` if it is damaged, or of a later version.
    pub fn parse(note: &[u8]) -> Option<CoreState> {
        let count = |at| word(note, at).map(|count| count as usize);
        let runtime_bytes = usize::try_from(long(note, 16)?).ok()?;
        let (gpus, gpu_bytes, queues, queue_bytes) =
            (count(24)?, count(28)?, count(QUEUE_COUNT_AT)?, count(36)?);
        let (start, entries) =
            note.split_at_checked((HEADER_BYTES + gpus * gpu_bytes).checked_add(runtime_bytes)?)?;
        let is_sound = long(note, 0)? == VERSION
            && entries.len() == queues * queue_bytes
            && (gpus == 0 || gpu_bytes > 0)
            && (queues == 0 || queue_bytes >= SMALLEST_QUEUE_ENTRY);
        is_sound.then_some(CoreState {
            start: start.into(),
            queues: entries.chunks(queue_bytes.max(1)).map(Vec::from).collect(),
            code_object_list: long(start, HEADER_BYTES)?,
        })
    }

    /// Drops each queue for which some of the memory that describes its waves is missing. Returns how many.
    pub fn drop_queues_without(&mut self, is_present: impl Fn(Range<u64>) -> bool) -> usize {
        let is_whole = |queue: &[u8]| {
            let at = |field| long(queue, field).unwrap_or_default();
            let size = |field| word(queue, field).map_or(0, u64::from);
            let (ring, read_index, save_area) = ((at(8), size(48)), (at(24), 8), (at(32), size(56)));
            [ring, read_index, save_area]
                .iter()
                .all(|&(start, size)| is_present(start..start.saturating_add(size)))
        };
        self.queues.extract_if(.., |queue| !is_whole(queue)).count()
    }

    pub fn into_note(mut self) -> Vec<u8> {
        self.start[QUEUE_COUNT_AT..][..4].copy_from_slice(&(self.queues.len() as u32).to_le_bytes());
        [self.start, self.queues.concat()].concat()
    }
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn long(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}
