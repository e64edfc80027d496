//! All that a core file holds besides memory, read and written as Linux lays it out on x86-64.

use std::rc::Rc;

use bytemuck::{Pod, Zeroable, bytes_of};
use object::LittleEndian as LE;
use object::elf::{self, NoteType};
use object::read::elf::NoteIterator;
use wavebreak_api::{Mapping, Signal};

use super::PAGE;
use super::part::Header;
use crate::host::RecordedThread;

const OWNER_OF_GPU_STATE: &[u8] = b"AMDGPU";
const GPU_STATE: NoteType = NoteType(33);
const ALIGNMENT: usize = 4;

#[derive(Default)]
pub struct Notes {
    pub pid: u32,
    pub name: String,
    /// The kernel keeps only its start.
    pub command_line: String,
    /// The one that the core is about comes first.
    pub threads: Vec<Rc<RecordedThread>>,
    pub auxiliary_vector: Vec<u8>,
    /// Without their permissions.
    pub files: Vec<Mapping>,
    pub gpu_state: Option<Vec<u8>>,
}

/// `elf_prstatus`
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ThreadStatus {
    signal_information: [i32; 3],
    signal: u16,
    padding: u16,
    signal_masks: [u64; 2],
    tid: u32,
    family: [u32; 3],
    times: [u64; 8],
    registers: [u64; 27],
    has_float_registers: u64,
}

/// `elf_prpsinfo`
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ProcessStatus {
    state_and_owner: [u32; 6],
    pid: u32,
    family: [u32; 3],
    name: [u8; 16],
    command_line: [[u8; 16]; 5],
}

impl Notes {
    /// Takes in a note segment, as far as it is sound.
    pub fn add(&mut self, segment: &[u8]) {
        let notes = NoteIterator::<Header>::new(LE, ALIGNMENT as u64, segment);
        for note in notes.into_iter().flatten().map_while(Result::ok) {
            let contents = note.desc();
            match (note.name(), note.n_type(LE)) {
                (elf::ELF_NOTE_CORE, elf::NT_PRSTATUS) => {
                    self.threads.extend(read_thread(contents).map(Rc::new))
                }
                (elf::ELF_NOTE_CORE, elf::NT_PRPSINFO) => self.add_process(contents),
                (elf::ELF_NOTE_CORE, elf::NT_AUXV) => self.auxiliary_vector = contents.into(),
                (elf::ELF_NOTE_CORE, elf::NT_FILE) => self.files = read_files(contents).unwrap_or_default(),
                (elf::ELF_NOTE_CORE, elf::NT_FPREGSET) | (elf::ELF_NOTE_LINUX, elf::NT_X86_XSTATE) => {
                    let thread =
                        self.threads.last_mut().filter(|thread| thread.extended.len() < contents.len());
                    thread.into_iter().for_each(|thread| Rc::make_mut(thread).extended = contents.into());
                }
                (OWNER_OF_GPU_STATE, GPU_STATE) => self.gpu_state = Some(contents.into()),
                _ => {}
            }
        }
    }

    fn add_process(&mut self, contents: &[u8]) {
        let Ok(status) = bytemuck::try_pod_read_unaligned::<ProcessStatus>(contents) else { return };
        let text = |bytes: &[u8]| {
            String::from_utf8_lossy(strings(bytes).next().unwrap_or_default()).trim_end().into()
        };
        (self.pid, self.name, self.command_line) =
            (status.pid, text(&status.name), text(status.command_line.as_flattened()));
    }

    pub fn to_segment(&self) -> Vec<u8> {
        let mut segment = Vec::new();
        let mut put = |owner: &[u8], kind: NoteType, contents: &[u8]| {
            let header = [owner.len() as u32 + 1, contents.len() as u32, kind.0];
            for piece in [bytes_of(&header), &[owner, b"\0"].concat(), contents] {
                segment.extend(piece);
                segment.resize(segment.len().next_multiple_of(ALIGNMENT), 0);
            }
        };
        let mut process = ProcessStatus { pid: self.pid, ..Zeroable::zeroed() };
        fit(&self.name, &mut process.name);
        fit(&self.command_line, process.command_line.as_flattened_mut());
        put(elf::ELF_NOTE_CORE, elf::NT_PRPSINFO, bytes_of(&process));
        for thread in &self.threads {
            put(elf::ELF_NOTE_CORE, elf::NT_PRSTATUS, bytes_of(&status_of(thread)));
            if let Some(legacy) = thread.extended.get(..size_of::<libc::user_fpregs_struct>()) {
                put(elf::ELF_NOTE_CORE, elf::NT_FPREGSET, legacy);
                put(elf::ELF_NOTE_LINUX, elf::NT_X86_XSTATE, &thread.extended);
            }
        }
        put(elf::ELF_NOTE_CORE, elf::NT_AUXV, &self.auxiliary_vector);
        put(elf::ELF_NOTE_CORE, elf::NT_FILE, &list_files(&self.files));
        self.gpu_state.iter().for_each(|state| put(OWNER_OF_GPU_STATE, GPU_STATE, state));
        segment
    }
}

fn read_thread(contents: &[u8]) -> Option<RecordedThread> {
    let status: ThreadStatus = bytemuck::try_pod_read_unaligned(contents).ok()?;
    Some(RecordedThread {
        tid: status.tid,
        signal: Signal::all().find(|signal| signal.0 == status.signal.into()),
        general: bytes_of(&status.registers).into(),
        extended: Vec::new(),
    })
}

fn status_of(thread: &RecordedThread) -> ThreadStatus {
    let signal = thread.signal.map_or(0, |signal| signal.0);
    ThreadStatus {
        signal_information: [signal, 0, 0],
        signal: signal as u16,
        tid: thread.tid,
        registers: bytemuck::pod_read_unaligned(&thread.general),
        has_float_registers: 1,
        ..Zeroable::zeroed()
    }
}

/// A count and the unit of the offsets; the start, end and offset of each mapping; then their names.
fn read_files(contents: &[u8]) -> Option<Vec<Mapping>> {
    let (header, rest) = contents.split_at_checked(size_of::<[u64; 2]>())?;
    let [count, unit]: [u64; 2] = bytemuck::pod_read_unaligned(header);
    let (entries, names) = rest.split_at_checked((count as usize).checked_mul(size_of::<[u64; 3]>())?)?;
    let entries = entries.chunks(size_of::<[u64; 3]>()).map(bytemuck::pod_read_unaligned::<[u64; 3]>);
    let mapping = |([start, end, offset], name): ([u64; 3], &[u8])| Mapping {
        range: start..end.max(start),
        permissions: String::new(),
        offset: offset.wrapping_mul(unit),
        file: String::from_utf8_lossy(name).into(),
    };
    let mut files: Vec<_> = entries.zip(strings(names)).map(mapping).collect();
    files.sort_by_key(|mapping| mapping.range.start);
    Some(files)
}

fn list_files(files: &[Mapping]) -> Vec<u8> {
    let entries = files.iter().flat_map(|file| [file.range.start, file.range.end, file.offset / PAGE]);
    let numbers = [files.len() as u64, PAGE].into_iter().chain(entries).flat_map(u64::to_le_bytes);
    numbers.chain(files.iter().flat_map(|file| file.file.bytes().chain([0]))).collect()
}

fn strings(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0)
}

/// Copies as much of `text` as leaves room for its NUL.
fn fit(text: &str, field: &mut [u8]) {
    let length = text.len().min(field.len() - 1);
    field[..length].copy_from_slice(&text.as_bytes()[..length]);
}
