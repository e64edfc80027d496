//! One ELF file: its header, segments, sections and notes. Parsing it reads only the header tables.

pub(crate) mod bindings;
pub(crate) mod debuginfod;
pub(crate) mod plt;
pub(crate) mod separate;
pub(crate) mod symbols;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail, ensure};
use object::read::elf::{FileHeader, NoteIterator};
use object::{LittleEndian as LE, elf};

use crate::FileAddress;
use crate::bytes::{self, Reader};
use crate::compression::Compression;
use crate::warnings::{Trouble, Warnings};

type Header = elf::FileHeader64<LE>;

pub(crate) struct Elf {
    pub(crate) path: Option<PathBuf>,
    pub(crate) bytes: Reader,
    pub(crate) header: Header,
    pub(crate) segments: Vec<Segment>,
    pub(crate) sections: Vec<Section>,
    pub(crate) warnings: Arc<Warnings>,
}

pub(crate) struct Segment {
    pub(crate) kind: elf::ProgramType,
    pub(crate) addresses: Range<FileAddress>,
    pub(crate) is_executable: bool,
    pub(crate) is_writable: bool,
    offset: u64,
    file_size: u64,
    alignment: u64,
}

pub(crate) struct Section {
    pub(crate) name: String,
    header: elf::SectionHeader64<LE>,
    contents: OnceLock<Option<Reader>>,
}

impl Elf {
    /// An error says what is wrong, but not with which file.
    pub(crate) fn open(path: &Path, warnings: Arc<Warnings>) -> Result<Elf> {
        let plain = |error: std::io::Error| match error.kind() {
            ErrorKind::NotFound => anyhow!("No such file or directory."),
            ErrorKind::PermissionDenied => anyhow!("Permission denied."),
            _ => anyhow!("{error}."),
        };
        // Asked before opening, which would wait for ever on a pipe.
        let metadata = fs::metadata(path).map_err(plain)?;
        ensure!(!metadata.is_dir(), "is a directory, not a program.");
        ensure!(metadata.is_file(), "is not a regular file, so it cannot be a program.");
        ensure!(metadata.len() > 0, "is empty, not a program.");
        let bytes = File::open(path).and_then(|file| bytes::map(&file)).map_err(plain)?;
        Ok(Elf { path: Some(path.to_owned()), ..Elf::parse(bytes, warnings)? })
    }

    pub(crate) fn parse(bytes: Reader, warnings: Arc<Warnings>) -> Result<Elf> {
        let data = bytes.bytes();
        if let Some(script) = data.strip_prefix(b"#!") {
            let line = script.split(|byte| *byte == b'\n').next().unwrap_or_default();
            let interpreter = bytes::text(line[..line.len().min(200)].trim_ascii());
            bail!(
                "is a script, not a program. Debug its interpreter with --args {interpreter} SCRIPT, \
                 or what it starts with --follow-children."
            );
        }
        ensure!(data.starts_with(&elf::ELFMAG), "not in executable format: it is not an ELF file.");
        ensure!(data.len() >= size_of::<Header>(), "is cut short within its ELF header.");
        ensure!(data[4..6] == [2, 1], "is not a 64-bit little-endian program, the only kind supported.");
        let header = *Header::parse(data).map_err(|_| anyhow!("has a damaged ELF header."))?;
        let segments = header.program_headers(LE, data).map_err(|_| anyhow!("is cut short or damaged."))?;
        let segments = segments.iter().map(Segment::new).collect();
        let sections = read_sections(&header, data, &warnings).unwrap_or_else(|| {
            warnings
                .report(Trouble::Damage, "its section table is cut off or damaged, so it has no symbols.");
            Vec::new()
        });
        Ok(Elf { path: None, bytes, header, segments, sections, warnings })
    }

    pub(crate) fn is_gpu_code(&self) -> bool {
        self.header.e_machine.get(LE) == elf::EM_AMDGPU
    }

    pub(crate) fn loadable(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD)
    }

    pub(crate) fn segment(&self, kind: elf::ProgramType) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind)
    }

    /// `None` when the file ends before the segment does.
    pub(crate) fn segment_bytes(&self, segment: &Segment) -> Option<&[u8]> {
        self.bytes.bytes().get(segment.offset as usize..)?.get(..segment.file_size as usize)
    }

    /// From the first instruction to the last.
    pub(crate) fn code_range(&self) -> Range<FileAddress> {
        let hull = |a: Range<FileAddress>, b: Range<FileAddress>| a.start.min(b.start)..a.end.max(b.end);
        let sections = self.sections.iter().filter(|section| section.is_executable()).map(Section::addresses);
        let segments = self.loadable().filter(|segment| segment.is_executable).map(|it| it.addresses.clone());
        sections.reduce(hull).or_else(|| segments.reduce(hull)).unwrap_or_default()
    }

    /// Reads memory as loading would leave it, before relocation.
    pub(crate) fn read(&self, address: FileAddress, buffer: &mut [u8]) -> usize {
        let Some(segment) = self.loadable().find(|segment| segment.addresses.contains(&address)) else {
            return 0;
        };
        let Some(stored) = self.segment_bytes(segment) else { return 0 };
        let stored = stored.get((address.0 - segment.addresses.start.0) as usize..).unwrap_or_default();
        let count = buffer.len().min((segment.addresses.end.0 - address.0) as usize);
        let stored = &stored[..count.min(stored.len())];
        buffer[..stored.len()].copy_from_slice(stored);
        buffer[stored.len()..count].fill(0);
        count
    }

    /// The first section of this name that has bytes in this file.
    pub(crate) fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name && section.is_stored())
    }

    pub(crate) fn section_bytes(&self, name: &str) -> Option<&Reader> {
        self.contents(self.section(name)?)
    }

    /// A section of entries of one size. It is empty if it is missing or damaged.
    pub(crate) fn table<T: object::Pod>(&self, name: &str) -> &[T] {
        self.section_bytes(name)
            .and_then(|bytes| object::slice_from_all_bytes(bytes).ok())
            .unwrap_or_default()
    }

    /// Unpacked on first use, if it is compressed.
    pub(crate) fn contents<'a>(&self, section: &'a Section) -> Option<&'a Reader> {
        section.contents.get_or_init(|| self.warnings.check(&section.name, self.unpack(section))).as_ref()
    }

    fn unpack(&self, section: &Section) -> Result<Reader> {
        let (offset, size) = (section.header.sh_offset.get(LE), section.header.sh_size.get(LE));
        let stored =
            bytes::part(&self.bytes, offset, size).ok_or_else(|| anyhow!("the file ends before it"))?;
        if let Some((size, packed)) = gnu_compressed(section, &stored) {
            return Compression::Zlib.unpack(packed, size);
        }
        if !section.is_compressed() {
            return Ok(stored);
        }
        let (header, packed) = object::from_bytes::<elf::CompressionHeader64<LE>>(&stored)
            .map_err(|()| anyhow!("it is cut short"))?;
        let compression = match header.ch_type.get(LE) {
            elf::ELFCOMPRESS_ZLIB => Compression::Zlib,
            elf::ELFCOMPRESS_ZSTD => Compression::Zstd,
            _ => bail!("it is compressed in an unknown way"),
        };
        compression.unpack(packed, header.ch_size.get(LE))
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        self.section(".debug_info").is_some()
    }

    /// Whether a section has this text anywhere.
    pub(crate) fn section_mentions(&self, name: &str, text: &[u8]) -> bool {
        self.section_bytes(name).is_some_and(|bytes| memchr::memmem::find(bytes, text).is_some())
    }

    pub(crate) fn build_id(&self) -> Option<&[u8]> {
        self.notes(elf::ELF_NOTE_GNU, elf::NT_GNU_BUILD_ID).find(|id| !id.is_empty())
    }

    /// The contents of the notes of one kind.
    pub(crate) fn notes(&self, owner: &[u8], kind: elf::NoteType) -> impl Iterator<Item = &[u8]> {
        let sections = self.sections.iter().filter(|section| section.header.sh_type.get(LE) == elf::SHT_NOTE);
        let sections =
            sections.filter_map(|it| Some((it.header.sh_addralign.get(LE), self.contents(it)?.bytes())));
        let segments = self.segments.iter().filter(|it| it.kind == elf::PT_NOTE && self.sections.is_empty());
        let segments = segments.filter_map(|segment| Some((segment.alignment, self.segment_bytes(segment)?)));
        // A code object's notes describe its kernels. A host program does well without its own.
        let damaged = |cause: &object::Error| {
            if self.is_gpu_code() {
                self.warnings.damaged("GPU code", "a note", cause);
            }
        };
        sections
            .chain(segments)
            .filter_map(|(alignment, bytes)| NoteIterator::<Header>::new(LE, alignment, bytes).ok())
            .flat_map(move |notes| notes.map_while(move |note| note.inspect_err(damaged).ok()))
            .filter(move |note| note.name() == owner && note.n_type(LE) == kind)
            .map(|note| note.desc())
    }
}

/// The older scheme, in sections named `.zdebug_*`.
fn gnu_compressed<'a>(section: &Section, stored: &'a [u8]) -> Option<(u64, &'a [u8])> {
    let (size, packed) = stored.strip_prefix(b"ZLIB")?.split_first_chunk()?;
    section.name.starts_with(".debug_").then_some((u64::from_be_bytes(*size), packed))
}

fn read_sections(header: &Header, data: &[u8], warnings: &Warnings) -> Option<Vec<Section>> {
    let table = header.sections(LE, data).ok()?;
    let name = |header| {
        table.section_name(LE, header).unwrap_or_else(|_| {
            warnings.damaged("section table", "a section's name", "it lies outside the table of names");
            &[]
        })
    };
    let section = |header| Section {
        name: bytes::text(name(header)).replace(".zdebug_", ".debug_"),
        header: *header,
        contents: OnceLock::new(),
    };
    Some(table.iter().map(section).collect())
}

impl Segment {
    fn new(header: &elf::ProgramHeader64<LE>) -> Segment {
        Segment {
            kind: header.p_type.get(LE),
            addresses: FileAddress(header.p_vaddr.get(LE)).span(header.p_memsz.get(LE)),
            is_executable: header.p_flags.get(LE).contains(elf::PF_X),
            is_writable: header.p_flags.get(LE).contains(elf::PF_W),
            offset: header.p_offset.get(LE),
            file_size: header.p_filesz.get(LE),
            alignment: header.p_align.get(LE),
        }
    }
}

impl Section {
    pub(crate) fn addresses(&self) -> Range<FileAddress> {
        FileAddress(self.header.sh_addr.get(LE)).span(self.header.sh_size.get(LE))
    }

    pub(crate) fn is_loaded(&self) -> bool {
        let flags = self.header.sh_flags.get(LE);
        flags.contains(elf::SHF_ALLOC) && (self.is_stored() || !flags.contains(elf::SHF_TLS))
    }

    pub(crate) fn size(&self) -> u64 {
        self.header.sh_size.get(LE)
    }

    /// Zero unless it is compressed.
    pub(crate) fn packed_size(&self) -> u64 {
        if self.is_compressed() { self.size() } else { 0 }
    }

    fn is_compressed(&self) -> bool {
        self.header.sh_flags.get(LE).contains(elf::SHF_COMPRESSED)
    }

    fn is_executable(&self) -> bool {
        self.header.sh_flags.get(LE).contains(elf::SHF_EXECINSTR)
    }

    fn is_stored(&self) -> bool {
        self.header.sh_type.get(LE) != elf::SHT_NOBITS && self.header.sh_size.get(LE) > 0
    }
}
