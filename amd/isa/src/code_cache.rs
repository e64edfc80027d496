//! Decoded instructions, by address.

use rustc_hash::FxHashMap;

use crate::WaveSize;
use crate::instruction::Instruction;

/// Pages are small, since a debugger's every step starts from an empty cache.
const PAGE_DWORDS: usize = 256;
const PAGE_BYTES: u64 = 4 * PAGE_DWORDS as u64;

type Page = [Option<Box<Instruction>>; PAGE_DWORDS];
type PageKey = (u64, WaveSize);

/// Serves one address space on one architecture, and one thread at a time.
#[derive(Default)]
pub struct CodeCache {
    pages: Vec<Box<Page>>,
    indices: FxHashMap<PageKey, usize>,
    latest: Option<(PageKey, usize)>,
}

impl CodeCache {
    /// Forgets everything. Call it whenever code may have changed: a load, an unload, a debugger's resume.
    pub fn flush(&mut self) {
        *self = CodeCache::default();
    }

    #[inline(always)]
    pub(crate) fn slot(&mut self, pc: u64, size: WaveSize) -> &mut Option<Box<Instruction>> {
        let key = (pc / PAGE_BYTES, size);
        let index = match self.latest {
            Some((latest, index)) if latest == key => index,
            _ => self.turn_to(key),
        };
        &mut self.pages[index][(pc % PAGE_BYTES / 4) as usize]
    }

    fn turn_to(&mut self, key: PageKey) -> usize {
        let index = *self.indices.entry(key).or_insert_with(|| {
            self.pages.push(Box::new([const { None }; _]));
            self.pages.len() - 1
        });
        self.latest = Some((key, index));
        index
    }
}
