//! The ring of records that a process's threads write and we read, and the code that writes it.
//!
//! The memory is shared, so the last calls of a program can be read after it has gone.
#![allow(unsafe_code)]

use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use anyhow::Result;
use memmap2::MmapRaw;
use wavebreak_calls::FunctionId;

use crate::calls::statistics::Record;

/// The recorder's page comes first in the process, and the shared memory straight after it.
pub const RECORDER_PAGE: u64 = 4096;
pub const SHARED_SIZE: u64 = ((RECORDS + CAPACITY * RECORD_WORDS) * WORD) as u64;
/// How far below the stack pointer a multi-draw's state lies.
pub const NEXT_DRAW: u8 = 8;
pub const DRAWS_LEFT: u8 = 16;
const DRAW_SIZE: u8 = 24;

const WORD: usize = 8;
/// In words: how many records have been claimed, how many may be, and the ring.
const HEAD: usize = 0;
const LIMIT: usize = 8;
const RECORDS: usize = 16;
const CAPACITY: usize = 1 << 14;
const RECORD_WORDS: usize = 8;
/// A call's tag has one more than its function's number above its return address. A free record's is 0.
const FUNCTION_SHIFT: u32 = 48;
const DRAW_TAG: u64 = 1;
const CODE_SIZE: usize = 512;

std::arch::global_asm!(
    include_str!("recorder.s"),
    HEAD = const RECORDER_PAGE as usize + HEAD * WORD,
    LIMIT = const RECORDER_PAGE as usize + LIMIT * WORD,
    RECORDS = const RECORDER_PAGE as usize + RECORDS * WORD,
    CAPACITY = const CAPACITY,
    RECORD_SIZE = const RECORD_WORDS * WORD,
    NEXT_DRAW = const NEXT_DRAW,
    DRAWS_LEFT = const DRAWS_LEFT,
    DRAW_SIZE = const DRAW_SIZE,
    DRAW_TAG = const DRAW_TAG,
    CODE_SIZE = const CODE_SIZE,
);

/// The code, after the offsets of two places in it.
#[repr(C)]
pub struct Recorder {
    /// The one instruction that follows a pointer of the program's.
    pub read_draw: u64,
    pub record_call: u64,
    pub code: [u8; CODE_SIZE],
}

// SAFETY: recorder.s defines it, with this layout, in memory that is never written.
unsafe extern "C" {
    #[link_name = "WAVEBREAK_RECORDER"]
    pub safe static RECORDER: Recorder;
}

pub enum Entry {
    Call(Record),
    /// One of the draws of the thread's next call.
    Draw {
        thread: u64,
        size: i32,
    },
}

pub struct Log {
    memory: MmapRaw,
    /// How many records have been read.
    tail: u64,
}

pub fn tag_of(function: FunctionId) -> u64 {
    (u64::from(function.number()) + 1) << FUNCTION_SHIFT
}

impl Log {
    /// `file` is empty, and the process's too.
    pub fn new(file: &File) -> Result<Log> {
        file.set_len(SHARED_SIZE)?;
        let log = Log { memory: MmapRaw::map_raw(file)?, tail: 0 };
        log.words()[LIMIT].store(CAPACITY as u64, Release);
        Ok(log)
    }

    /// Reads the records in order, up to one that a thread is still writing. Returns whether that was all.
    pub fn read(&mut self, mut take: impl FnMut(Entry)) -> bool {
        let head = self.words()[HEAD].load(Acquire);
        // The program may have written anything here.
        self.tail = self.tail.clamp(head.saturating_sub(CAPACITY as u64), head);
        while self.tail < head {
            let record =
                &self.words()[RECORDS + self.tail as usize % CAPACITY * RECORD_WORDS..][..RECORD_WORDS];
            let tag = record[0].load(Acquire);
            if tag == 0 {
                break;
            }
            decode(tag, record).into_iter().for_each(&mut take);
            record[0].store(0, Relaxed);
            self.tail += 1;
        }
        self.words()[LIMIT].store(self.tail.saturating_add(CAPACITY as u64), Release);
        self.tail == head
    }

    /// For when no thread is left to finish its record.
    pub fn read_last(mut self, mut take: impl FnMut(Entry)) {
        for _ in 0..CAPACITY {
            if self.read(&mut take) {
                break;
            }
            self.tail += 1;
        }
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned and as long as this, and is only ever reached through atomics.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.memory.len() / WORD) }
    }
}

fn decode(tag: u64, record: &[AtomicU64]) -> Option<Entry> {
    let word = |index: usize| record[index].load(Relaxed);
    if tag == DRAW_TAG {
        return Some(Entry::Draw { thread: word(1), size: word(2) as i32 });
    }
    Some(Entry::Call(Record {
        function: FunctionId::numbered(((tag >> FUNCTION_SHIFT) as u16).checked_sub(1)?)?,
        thread: word(1),
        return_address: tag % (1 << FUNCTION_SHIFT),
        arguments: [word(2), word(3), word(4), word(5), word(6), word(7)],
    }))
}
