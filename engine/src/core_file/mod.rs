//! Core files: the kernel's, the ROCm runtime's, and the two in one as ROCgdb and `gcore` write them.
//!
//! A core leaves out what a program file or library holds, so that is read from the file, but only if
//! it is not known to be of another build.

mod notes;
mod padding;
mod part;
mod write;

use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::LittleEndian as LE;
use object::elf::{ELFMAG, PF_R, PF_W, PF_X};
use object::read::elf::ProgramHeader;
use rustc_hash::FxHashMap;
use wavebreak_api::{Mapping, Settings};

pub use self::notes::Notes;
use self::part::{Part, build_of, read_up_to};
pub use self::write::write;
use crate::host::PAGE;
use crate::host::live::DELETED;
use crate::host::loader::auxiliary_value;

pub struct Core {
    pub notes: Notes,
    /// What the user should know of the files themselves.
    pub warnings: Vec<String>,
    /// The GPU's first: it was written along with the state of the waves.
    parts: Vec<Part>,
    /// The user's, which may have moved since the process ran.
    named_program: Option<PathBuf>,
    sysroot: Option<PathBuf>,
    library_directories: Vec<PathBuf>,
    /// The mapped files that have been read from, by name; `None` for one that will not do.
    mapped: RefCell<FxHashMap<String, Option<File>>>,
}

impl Core {
    pub fn open(paths: &[PathBuf], named_program: Option<PathBuf>, settings: &Settings) -> Result<Core> {
        let (mut host, mut gpu, mut warnings) = (None, None, Vec::new());
        for path in paths {
            let ((part, notes), name) = (Part::open(path)?, path.display());
            let is_of_host = !notes.threads.is_empty();
            ensure!(
                is_of_host || notes.gpu_state.is_some(),
                "{name} is cut short before its first thread or wave."
            );
            if part.missing_bytes > 0 {
                let lost = part.missing_bytes;
                warnings.push(format!(
                    "{name} is cut short: {lost} bytes of memory are missing. Was `ulimit -c` or the disk too small?"
                ));
            }
            let earlier = if is_of_host { &mut host } else { &mut gpu }.replace((part, notes));
            ensure!(
                earlier.is_none(),
                "{name} is a second core of its kind; name one for the host and one for the GPU."
            );
        }
        let (parts, mut notes): (Vec<Part>, Vec<Notes>) = gpu.into_iter().chain(host).unzip();
        let mut merged = notes.pop().context("Name a core file.")?;
        merged.gpu_state = notes.pop().and_then(|of_gpu| of_gpu.gpu_state).or(merged.gpu_state);
        Ok(Core {
            notes: merged,
            warnings,
            parts,
            named_program,
            sysroot: settings.sysroot.clone(),
            library_directories: settings.library_directories.clone(),
            mapped: RefCell::default(),
        })
    }

    /// Reads some of the bytes, and none only if the first cannot be read.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.read_stored(address, bytes).or_else(|| self.read_mapped(address, bytes)).unwrap_or(0)
    }

    /// `None` if no core file was meant to hold it.
    fn read_stored(&self, address: u64, bytes: &mut [u8]) -> Option<usize> {
        let (part, place) = self.find(address)?;
        Some(part.read(place, bytes))
    }

    fn find(&self, address: u64) -> Option<(&Part, Range<u64>)> {
        let places = self.parts.iter().filter_map(|part| Some((part, part.find(address)?)));
        places.min_by_key(|(_, place)| place.is_empty())
    }

    /// Whether the core files themselves hold all of `range`.
    pub fn holds(&self, mut range: Range<u64>) -> bool {
        while !range.is_empty() {
            let Some((_, place)) = self.find(range.start).filter(|(_, place)| !place.is_empty()) else {
                return false;
            };
            range.start = range.start.saturating_add(place.end - place.start);
        }
        true
    }

    fn read_mapped(&self, address: u64, bytes: &mut [u8]) -> Option<usize> {
        let mapping = self.file_at(address)?;
        let mut mapped = self.mapped.borrow_mut();
        let open = || File::open(self.locate(mapping.file.as_ref()).ok()?).ok();
        let file = mapped.entry(mapping.file.clone()).or_insert_with(open).as_ref()?;
        let length = (mapping.range.end - address).min(bytes.len() as u64) as usize;
        file.read_at(&mut bytes[..length], mapping.offset.checked_add(address - mapping.range.start)?).ok()
    }

    pub fn file_at(&self, address: u64) -> Option<&Mapping> {
        let files = &self.notes.files;
        files[..files.partition_point(|file| file.range.start <= address)]
            .last()
            .filter(|it| address < it.range.end)
    }

    pub fn mappings(&self) -> Vec<Mapping> {
        let segments = self.parts.iter().flat_map(|part| &part.segments);
        let mut mappings: Vec<_> = segments.map(|segment| self.mapping_of(segment)).collect();
        mappings.extend(self.notes.files.iter().cloned());
        mappings.sort_by_key(|mapping| (mapping.range.start, mapping.file.is_empty()));
        mappings.dedup_by_key(|mapping| mapping.range.start);
        mappings
    }

    fn mapping_of(&self, segment: &part::Segment) -> Mapping {
        let start = segment.p_vaddr(LE);
        let letter = |(flag, letter)| if segment.p_flags(LE).contains(flag) { letter } else { '-' };
        let file = self.file_at(start);
        Mapping {
            range: start..start.saturating_add(segment.p_memsz(LE)),
            permissions: [(PF_R, 'r'), (PF_W, 'w'), (PF_X, 'x')].map(letter).iter().collect(),
            offset: file.map_or(0, |file| file.offset.wrapping_add(start - file.range.start)),
            file: file.map(|file| file.file.clone()).unwrap_or_default(),
        }
    }

    /// Where the program was when it ran.
    pub fn program(&self) -> Option<PathBuf> {
        let entry = auxiliary_value(&self.notes.auxiliary_vector, libc::AT_ENTRY)?;
        Some(self.file_at(entry)?.file.trim_end_matches(DELETED).into())
    }

    /// Where the ELF file is that the process had mapped as `name`. Never a device: opening one does things.
    pub fn locate(&self, name: &Path) -> Result<PathBuf> {
        let name =
            Path::new(name.to_str().map_or(name.as_os_str(), |name| name.trim_end_matches(DELETED).as_ref()));
        let recorded = self.first_page_of(name);
        let mut problem = None;
        for path in self.places_for(name).into_iter().filter(|path| path.is_file()) {
            let page = File::open(&path).map(|file| read_up_to(&file, 0, PAGE)).unwrap_or_default();
            match build_of(&page) {
                Some(build) if build_of(&recorded).is_none_or(|recorded| recorded == build) => {
                    return Ok(path);
                }
                Some(_) => {
                    problem.get_or_insert(format!("{} is another build than the core's", path.display()))
                }
                None => problem.get_or_insert(format!("{} cannot be read as ELF", path.display())),
            };
        }
        bail!(problem.unwrap_or("it is not on this machine".into()))
    }

    fn places_for(&self, name: &Path) -> Vec<PathBuf> {
        let named = self.named_program.clone().filter(|_| self.program().as_deref() == Some(name));
        let rooted = self.sysroot.iter().map(|root| root.join(name.strip_prefix("/").unwrap_or(name)));
        let searched =
            self.library_directories.iter().filter_map(|directory| Some(directory.join(name.file_name()?)));
        named.into_iter().chain(rooted).chain([name.into()]).chain(searched).collect()
    }

    /// Whether what `start` maps is an ELF file, or the core was cut short before it could tell.
    pub fn may_be_elf(&self, start: &Mapping) -> bool {
        let mut magic = ELFMAG;
        self.read_stored(start.range.start, &mut magic).is_some() && magic == ELFMAG
    }

    /// Empty if the core does not have it.
    fn first_page_of(&self, name: &Path) -> Vec<u8> {
        let is_start =
            |file: &&Mapping| file.offset == 0 && Path::new(file.file.trim_end_matches(DELETED)) == name;
        let mut page = vec![0; PAGE as usize];
        let mut starts = self.notes.files.iter().filter(is_start);
        let count = starts.find_map(|file| self.read_stored(file.range.start, &mut page));
        page.truncate(count.unwrap_or(0));
        page
    }
}
