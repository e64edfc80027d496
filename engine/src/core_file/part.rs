//! One core file, which may be the host's, the GPU's or both. It is read as far as it goes.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian as LE, elf, pod};

use super::notes::Notes;
use super::{PAGE, padding};

pub type Header = elf::FileHeader64<LE>;
pub type Segment = elf::ProgramHeader64<LE>;

/// Far more than the registers of every thread that a process can have.
const MOST_NOTE_BYTES: u64 = 1 << 30;

pub struct Part {
    file: File,
    length: u64,
    /// Of memory, in the order of their addresses.
    pub segments: Vec<Segment>,
    /// Those of them that have contents.
    stored: Vec<Segment>,
    /// How much was cut off its end.
    pub missing_bytes: u64,
}

impl Part {
    pub fn open(path: &Path) -> Result<(Part, Notes)> {
        let name = path.display();
        let facts = path.metadata().with_context(|| name.to_string())?;
        ensure!(facts.is_file(), "{name} is not a regular file; write the core to one first.");
        let file = File::open(path).with_context(|| name.to_string())?;
        let start = read_up_to(&file, 0, PAGE);
        let header = Header::parse(&start[..]).ok().filter(|header| header.e_type(LE) == elf::ET_CORE);
        let header =
            header.with_context(|| format!("{name} is not a core file. If it is compressed, unpack it."))?;
        let is_ours = matches!(header.e_machine(LE), elf::EM_X86_64 | elf::EM_AMDGPU);
        ensure!(is_ours, "{name} is a core of neither x86-64 nor an AMD GPU.");

        let all = read_segments(&file, header, facts.len());
        let (mut notes, mut budget) = (Notes::default(), facts.len().min(MOST_NOTE_BYTES));
        for segment in all.iter().filter(|segment| segment.p_type(LE) == elf::PT_NOTE) {
            let bytes = read_up_to(&file, segment.p_offset(LE), segment.p_filesz(LE).min(budget));
            budget -= bytes.len() as u64;
            notes.add(&bytes);
        }
        let (mut segments, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|segment| segment.p_type(LE) == elf::PT_LOAD);
        let end_of = |segments: &[Segment]| {
            let ends =
                segments.iter().map(|segment| segment.p_offset(LE).saturating_add(segment.p_filesz(LE)));
            ends.max().unwrap_or_default()
        };
        if let Some(state) = notes.gpu_state.as_ref().filter(|_| header.e_machine(LE) == elf::EM_AMDGPU) {
            let word_at = |offset| Some(u64::from_le_bytes(*read_up_to(&file, offset, 8).first_chunk()?));
            padding::correct(&mut segments, end_of(&others), state, word_at);
        }
        segments.sort_by_key(|segment| segment.p_vaddr(LE));
        let stored = segments.iter().filter(|segment| segment.p_filesz(LE) > 0).copied().collect();
        let missing_bytes = end_of(&segments).max(end_of(&others)).saturating_sub(facts.len());
        Ok((Part { file, length: facts.len(), segments, stored, missing_bytes }, notes))
    }

    /// Where in the file the memory from `address` on is: an empty range if that was cut off, and
    /// `None` if it was never meant to be here.
    pub fn find(&self, address: u64) -> Option<Range<u64>> {
        let after = self.stored.partition_point(|segment| segment.p_vaddr(LE) <= address);
        let segment = self.stored[..after].last()?;
        let (within, size) = (address - segment.p_vaddr(LE), segment.p_filesz(LE));
        let in_file = |offset: u64| segment.p_offset(LE).saturating_add(offset).min(self.length);
        (within < size).then(|| in_file(within)..in_file(size))
    }

    pub fn read(&self, place: Range<u64>, bytes: &mut [u8]) -> usize {
        let length = (place.end - place.start).min(bytes.len() as u64) as usize;
        self.file.read_at(&mut bytes[..length], place.start).unwrap_or(0)
    }
}

fn read_segments(file: &File, header: &Header, file_length: u64) -> Vec<Segment> {
    let table =
        |bytes: u64| read_up_to(file, header.e_phoff(LE), bytes.min(file_length).min(MOST_NOTE_BYTES));
    let parse = |bytes: Vec<u8>| {
        pod::slice_from_bytes::<Segment>(&bytes, bytes.len() / size_of::<Segment>())
            .map(|(all, _)| all.to_vec())
    };
    let mut segments =
        parse(table(u64::from(header.e_phnum(LE)) * size_of::<Segment>() as u64)).unwrap_or_default();
    // A larger count is kept in a section header, which is the first thing to be cut off. The table ends
    // where contents begin.
    if header.e_phnum(LE) == elf::PN_XNUM {
        let contents =
            segments.iter().filter(|segment| segment.p_filesz(LE) > 0).map(|it| it.p_offset(LE)).min();
        segments =
            parse(table(contents.unwrap_or_default().saturating_sub(header.e_phoff(LE)))).unwrap_or_default();
    }
    segments
}

/// Fewer bytes where the file ends.
pub fn read_up_to(file: &File, offset: u64, length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length as usize];
    let count = file.read_at(&mut bytes, offset).unwrap_or(0);
    bytes.truncate(count);
    bytes
}

/// What tells one build of an ELF file from another in its first page, which cores keep: its build id,
/// or else its table of segments.
pub fn build_of(page: &[u8]) -> Option<&[u8]> {
    let segments = Header::parse(page).ok()?.program_headers(LE, page).ok()?;
    let notes = segments.iter().filter_map(|segment| segment.notes(LE, page).ok()?);
    let mut notes = notes.flat_map(|notes| notes.map_while(Result::ok));
    let id = notes.find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(LE) == elf::NT_GNU_BUILD_ID);
    Some(id.map_or(pod::bytes_of_slice(segments), |note| note.desc()))
}
