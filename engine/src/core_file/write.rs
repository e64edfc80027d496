//! Writes a stopped process as one sparse core file, which appears whole or not at all.

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use anyhow::{Result, ensure};
use object::read::elf::ProgramHeader;
use object::{LittleEndian as LE, elf, pod};
use wavebreak_api::{Mapping, WrittenCore};

use super::part::{Header, Segment};
use super::{Notes, PAGE};
use crate::host::live::DELETED;
use crate::host::mappings::Usage;
use crate::memory::Memory;
use crate::private_file;

const CHUNK: u64 = 1 << 20;
/// A sanitizer reserves more than a file can hold, even as a hole.
const LARGEST_UNTOUCHED: u64 = 1 << 30;
const GPU_MEMORY: &str = "/dev/dri/renderD";

type Section = elf::SectionHeader64<LE>;

/// `on_progress` is told how many bytes are done of how many, and can cancel.
pub fn write(
    path: &Path,
    notes: &Notes,
    memory: &Memory,
    on_progress: impl FnMut(u64, u64) -> Result<()>,
) -> Result<WrittenCore> {
    ensure!(!path.exists() || path.is_file(), "it is not a regular file");
    private_file::replace(path, |file| fill(file, path, notes, memory, on_progress))
}

fn fill(
    file: &File,
    path: &Path,
    notes: &Notes,
    memory: &Memory,
    mut on_progress: impl FnMut(u64, u64) -> Result<()>,
) -> Result<WrittenCore> {
    let (usages, notes) = (memory.target.live()?.usages(), notes.to_segment());

    let notes_at =
        (size_of::<Header>() + size_of::<Section>() + (1 + usages.len()) * size_of::<Segment>()) as u64;
    let mut segments = vec![segment(elf::PT_NOTE, notes_at, notes.len() as u64, None)];
    let mut size = (notes_at + notes.len() as u64).next_multiple_of(PAGE);
    for usage in &usages {
        let kept = bytes_to_keep(usage, memory);
        segments.push(segment(elf::PT_LOAD, size, kept, Some(&usage.mapping)));
        size += kept;
    }
    file.set_len(size)?;
    file.write_all_at(&[&headers(segments.len()), pod::bytes_of_slice(&segments), &notes].concat(), 0)?;

    let mut unreadable_bytes = 0;
    for (usage, segment) in usages.iter().zip(&segments[1..]) {
        for within in (0..segment.p_filesz(LE)).step_by(CHUNK as usize) {
            let (address, offset) = (segment.p_vaddr(LE) + within, segment.p_offset(LE) + within);
            let length = CHUNK.min(segment.p_filesz(LE) - within);
            on_progress(offset, size)?;
            if !usage.is_anonymous() {
                unreadable_bytes += copy(memory, address, length, file, offset)?;
            } else if memory.target.live()?.has_pages_in(address..address + length) {
                // What cannot be read here is a stack's guard, which holds nothing.
                copy(memory, address, length, file, offset)?;
            }
        }
    }
    file.sync_all()?;
    let size_on_disk = file.metadata()?.blocks() * 512;
    Ok(WrittenCore { path: path.into(), size, size_on_disk, unreadable_bytes })
}

/// As the kernel chooses, but with the GPU's memory, and with whatever no file has any more.
fn bytes_to_keep(usage: &Usage, memory: &Memory) -> u64 {
    let Mapping { range, permissions, offset, file } = &usage.mapping;
    let (size, is_gpus) = (range.end - range.start, file.starts_with(GPU_MEMORY));
    let mut start = [0; elf::ELFMAG.len()];
    let is_wanted = is_gpus || !usage.is_excluded;
    let is_idle =
        usage.is_anonymous() && !usage.is_changed && (size > LARGEST_UNTOUCHED || permissions == "---p");
    let is_readable = memory.read_fresh(range.start, &mut start) > 0 || usage.is_anonymous();
    if !is_wanted || is_idle || !is_readable {
        0
    } else if is_gpus || usage.is_changed || !file.starts_with('/') || file.ends_with(DELETED) {
        size
    } else if *offset == 0 && start == elf::ELFMAG {
        PAGE
    } else {
        0
    }
}

/// Leaves a hole for each page of zeros. Returns how much could not be read.
fn copy(memory: &Memory, address: u64, length: u64, file: &File, offset: u64) -> Result<u64> {
    const ZEROS: [u8; PAGE as usize] = [0; PAGE as usize];
    let (mut bytes, mut done, mut unreadable) = (vec![0; length as usize], 0, 0);
    while done < bytes.len() {
        done += memory.read_fresh(address + done as u64, &mut bytes[done..]);
        let skipped = ZEROS.len().min(bytes.len() - done);
        (done, unreadable) = (done + skipped, unreadable + skipped as u64);
    }
    let is_hole: Vec<bool> = bytes.chunks(ZEROS.len()).map(|page| page == ZEROS).collect();
    let mut start = 0;
    for pages in is_hole.chunk_by(|one, next| one == next) {
        let end = bytes.len().min(start + pages.len() * ZEROS.len());
        if !pages[0] {
            file.write_all_at(&bytes[start..end], offset + start as u64)?;
        }
        start = end;
    }
    Ok(unreadable)
}

/// The file's header, and a section header that holds the number of segments if the first cannot.
fn headers(segments: usize) -> Vec<u8> {
    let mut bytes = vec![0; size_of::<Header>() + size_of::<Section>()];
    let table_at = bytes.len() as u64;
    let (header, rest) = pod::from_bytes_mut::<Header>(&mut bytes).expect("there is room for it");
    let identity = &mut header.e_ident;
    (identity.magic, identity.class) = (elf::ELFMAG, elf::ELFCLASS64);
    (identity.data, identity.version) = (elf::ELFDATA2LSB, elf::EV_CURRENT);
    header.e_type.set(LE, elf::ET_CORE);
    header.e_machine.set(LE, elf::EM_X86_64);
    header.e_version.set(LE, elf::EV_CURRENT.0.into());
    header.e_ehsize.set(LE, size_of::<Header>() as u16);
    header.e_phoff.set(LE, table_at);
    header.e_phentsize.set(LE, size_of::<Segment>() as u16);
    header.e_phnum.set(LE, segments.min(elf::PN_XNUM.into()) as u16);
    if segments >= elf::PN_XNUM.into() {
        header.e_shoff.set(LE, size_of::<Header>() as u64);
        header.e_shentsize.set(LE, size_of::<Section>() as u16);
        header.e_shnum.set(LE, 1);
        pod::from_bytes_mut::<Section>(rest)
            .expect("there is room for it")
            .0
            .sh_info
            .set(LE, segments as u32);
    }
    bytes
}

fn segment(kind: elf::ProgramType, offset: u64, stored: u64, mapping: Option<&Mapping>) -> Segment {
    let (range, permissions) =
        mapping.map_or((0..0, ""), |mapping| (mapping.range.clone(), &mapping.permissions));
    let flags = [(elf::PF_R, 'r'), (elf::PF_W, 'w'), (elf::PF_X, 'x')].into_iter();
    let flags = flags.filter(|&(_, letter)| permissions.contains(letter)).map(|(flag, _)| flag.0).sum();
    let long = |value| object::U64::new(LE, value);
    Segment {
        p_type: object::U32::new(LE, kind),
        p_flags: object::U32::new(LE, elf::ProgramFlags(flags)),
        p_offset: long(offset),
        p_vaddr: long(range.start),
        p_paddr: long(0),
        p_filesz: long(stored),
        p_memsz: long(range.end - range.start),
        p_align: long(if mapping.is_some() { PAGE } else { 4 }),
    }
}
