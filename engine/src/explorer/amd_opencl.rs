//! Reads from AMD's OpenCL runtime what the program's calls do not tell.
//!
//! The offsets within its objects differ between releases, so a field is found by what must be in and
//! around it. On another runtime nothing fits, and there is no answer.

use crate::memory::Memory;

/// A handle points at the table of functions, which follows the virtual table and the count of references.
const HANDLE_OFFSET: u64 = 16;
/// The list is among the buffer's first fields.
const BUFFER_WORDS: usize = 8;
const DEVICE_MEMORY_WORDS: usize = 64;
const MOST_DEVICES: u64 = 64;
const KERNEL_WORDS: usize = 8;
const LONGEST_NAME: u64 = 1024;

/// A buffer has a list that pairs each device with an object for the memory there. That one points back to
/// the buffer, and has the address right after its device. `None` unless exactly one device holds the buffer.
pub fn device_address(memory: &Memory, handle: u64) -> Option<u64> {
    let buffer = handle.checked_sub(HANDLE_OFFSET)?;
    let fields = words(memory, handle, BUFFER_WORDS);
    fields.windows(2).find_map(|pair| {
        let (count, list) = (Some(pair[0]).filter(|count| (1..=MOST_DEVICES).contains(count))?, pair[1]);
        let entries = words(memory, list, 2 * count as usize);
        let mut addresses =
            entries.chunks_exact(2).filter_map(|entry| address_on(memory, entry[0], entry[1], buffer));
        addresses.next().filter(|_| addresses.next().is_none())
    })
}

fn address_on(memory: &Memory, device: u64, device_memory: u64, buffer: u64) -> Option<u64> {
    let fields = words(memory, device_memory, DEVICE_MEMORY_WORDS);
    let after_owner = &fields[fields.iter().position(|&field| field == buffer)?..];
    after_owner
        .windows(2)
        .find(|pair| pair[0] == device && device != 0)
        .map(|pair| pair[1])
        .filter(|&address| address != 0)
}

/// A kernel's name is a `std::string`, which begins with its address and its length. It may end in a zero.
pub fn kernel_name(memory: &Memory, handle: u64, exists: impl Fn(&str) -> bool) -> Option<String> {
    let fields = words(memory, handle, KERNEL_WORDS);
    fields.windows(2).filter(|pair| (1..=LONGEST_NAME).contains(&pair[1])).find_map(|pair| {
        let mut bytes = vec![0; pair[1] as usize];
        memory.read_some(pair[0], &mut bytes);
        Some(str::from_utf8(&bytes).ok()?.trim_end_matches('\0').to_owned()).filter(|name| exists(name))
    })
}

fn words(memory: &Memory, address: u64, count: usize) -> Vec<u64> {
    (0..count as u64).map_while(|index| memory.read_u64(address.wrapping_add(8 * index)).ok()).collect()
}
