//! An ELF file to do damage to, read without the code under test.

use std::fs::{self, Permissions};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::program::Program;

/// The offset and the size of a field in its header.
pub type Field = (usize, usize);

const SEGMENT_TABLE: Field = (32, 8);
pub const SECTION_TABLE: Field = (40, 8);
pub const SEGMENT_COUNT: Field = (56, 2);
const SECTION_COUNT: Field = (60, 2);
const NAMES_INDEX: Field = (62, 2);

pub const NAME: Field = (0, 4);
pub const FLAGS: Field = (8, 8);
pub const OFFSET: Field = (24, 8);
pub const SIZE: Field = (32, 8);
pub const LINK: Field = (40, 4);

const HEADER_SIZE: usize = 64;
const SEGMENT_HEADER_SIZE: usize = 56;

#[derive(Clone)]
pub struct ElfFile {
    pub bytes: Vec<u8>,
    /// Where the ELF header is: not at 0 for the code object within a program.
    pub start: usize,
}

pub struct Section {
    pub name: String,
    pub header: usize,
    pub contents: Range<usize>,
}

impl ElfFile {
    pub fn of(program: &Program) -> ElfFile {
        ElfFile { bytes: fs::read(&program.path).unwrap(), start: 0 }
    }

    /// The same bytes, with the headers of the code object among them.
    pub fn inner(self) -> ElfFile {
        let start = self.bytes.windows(8).position(|magic| magic == b"\x7fELF\x02\x01\x01\x40").unwrap();
        ElfFile { start, ..self }
    }

    /// As a file of its own.
    pub fn extracted(&self) -> ElfFile {
        ElfFile { bytes: self.bytes[self.start..self.section_table().end].into(), start: 0 }
    }

    fn get(&self, header: usize, (offset, size): Field) -> usize {
        self.bytes[header + offset..][..size].iter().rfold(0, |value, &byte| value << 8 | usize::from(byte))
    }

    pub fn set(&mut self, header: usize, (offset, size): Field, value: u64) {
        self.bytes[header + offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }

    pub fn header(&self) -> Range<usize> {
        self.start..self.start + HEADER_SIZE
    }

    pub fn segment_table(&self) -> Range<usize> {
        let first = self.start + self.get(self.start, SEGMENT_TABLE);
        first..first + SEGMENT_HEADER_SIZE * self.get(self.start, SEGMENT_COUNT)
    }

    pub fn section_table(&self) -> Range<usize> {
        let first = self.start + self.get(self.start, SECTION_TABLE);
        first..first + HEADER_SIZE * self.get(self.start, SECTION_COUNT)
    }

    pub fn sections(&self) -> Vec<Section> {
        let headers: Vec<_> = self.section_table().step_by(HEADER_SIZE).collect();
        let names = self.start + self.get(headers[self.get(self.start, NAMES_INDEX)], OFFSET);
        let section = |&header: &usize| {
            let name = self.bytes[names + self.get(header, NAME)..].split(|&byte| byte == 0).next().unwrap();
            let first = self.start + self.get(header, OFFSET);
            let contents = first..first + self.get(header, SIZE);
            Section { name: String::from_utf8_lossy(name).into(), header, contents }
        };
        headers.iter().map(section).collect()
    }

    pub fn section(&self, name: &str) -> Section {
        self.sections().into_iter().find(|section| section.name == name).unwrap()
    }

    pub fn set_field(&mut self, section: &str, field: Field, value: u64) {
        self.set(self.section(section).header, field, value);
    }

    /// Puts new contents for a section at the end of the file.
    pub fn replace(&mut self, section: &str, contents: &[u8]) {
        self.set_field(section, OFFSET, self.bytes.len() as u64);
        self.set_field(section, SIZE, contents.len() as u64);
        self.bytes.extend(contents);
    }

    /// As the executable file `program`.
    pub fn save(&self, directory: &Path) {
        let path = directory.join("program");
        fs::write(&path, &self.bytes).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o700)).unwrap();
    }
}
