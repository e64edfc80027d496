//! How to get from a frame to its caller: call frame information, or else the function's own code.

mod entry;
mod gpu_code;
mod interpret;
mod row;
#[cfg(test)]
mod tests;
pub mod x86;

use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context as _, Result, anyhow};
use rustc_hash::FxHashMap;
use wavebreak_api::{Address, Space};

use self::entry::{Description, Flavour, Section};
use self::gpu_code::{Analysis, Snapshot};
use self::row::{Row, Rule};
use crate::location::amdgpu::{self, WaveShape};
use crate::location::{Frame, Location, Unavailable};
use crate::{FileAddress, Module};

/// Gives the size and LLVM's text of the instruction at an address.
pub type Disassembler<'a> = &'a dyn Fn(FileAddress) -> Option<(u64, String)>;

/// Recovers the caller of a frame that is at one particular instruction.
#[derive(Debug)]
pub struct Unwinder(Method);

#[derive(Debug)]
enum Method {
    Table(Row),
    Code(Box<Snapshot>),
}

/// What a module remembers, so that the next thousand waves or frames cost a look-up each.
#[derive(Default)]
pub(crate) struct FrameCache {
    eh_frame_index: OnceLock<Vec<(u64, usize)>>,
    debug_frame_index: OnceLock<Vec<(u64, usize)>>,
    from_table: Memo<Option<Arc<Unwinder>>>,
    from_code: Memo<Arc<Unwinder>>,
    analyses: Memo<Arc<Analysis>>,
}

struct Memo<T>(Mutex<FxHashMap<FileAddress, Result<T, String>>>);

impl<T> Default for Memo<T> {
    fn default() -> Memo<T> {
        Memo(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    fn get(&self, address: FileAddress, compute: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut known = self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let result = known.entry(address).or_insert_with(|| compute().map_err(|error| format!("{error:#}")));
        result.clone().map_err(|message| anyhow!(message))
    }
}

impl Module {
    /// `None` if the call frame information says nothing about `pc`.
    pub fn unwinder_from_table(&self, pc: FileAddress) -> Result<Option<Arc<Unwinder>>> {
        self.frames.from_table.get(pc, || {
            let mut flavours = [Flavour::EhFrame, Flavour::DebugFrame].into_iter();
            let Some((section, entry)) = flavours.find_map(|flavour| self.frame_entry(flavour, pc.0)) else {
                return Ok(None);
            };
            let row = interpret::row_at(section, &entry, pc.0).context("damaged call frame information")?;
            // Clang 21 and 22 give each GPU function an entry with nothing in it.
            Ok((row.cfa != row::CfaRule::Missing).then(|| Arc::new(Unwinder(Method::Table(row)))))
        })
    }

    /// For a GPU function that follows LLVM's calling convention.
    pub fn unwinder_from_code(
        &self,
        pc: FileAddress,
        wave: WaveShape,
        disassemble: Disassembler,
    ) -> Result<Arc<Unwinder>> {
        self.frames.from_code.get(pc, || {
            let symbol =
                self.symbol_at(pc).context("the code has neither a symbol nor call frame information")?;
            let code = symbol.address.0..symbol.extent().end.0;
            let analyse = || Analysis::of(code, wave, disassemble).map(Arc::new);
            let snapshot = self.frames.analyses.get(symbol.address, analyse)?.snapshot(pc.0)?;
            Ok(Arc::new(Unwinder(Method::Code(Box::new(snapshot)))))
        })
    }

    /// Where the call frame information says that the function around `pc` begins.
    pub fn unwound_function_at(&self, pc: FileAddress) -> Option<FileAddress> {
        Some(FileAddress(self.frame_entry(Flavour::EhFrame, pc.0)?.1.range.start))
    }

    fn frame_entry(&self, flavour: Flavour, pc: u64) -> Option<(Section<'_>, Description<'_>)> {
        let (name, header, index) = match flavour {
            Flavour::EhFrame => (".eh_frame", self.section(".eh_frame_hdr"), &self.frames.eh_frame_index),
            Flavour::DebugFrame => (".debug_frame", None, &self.frames.debug_frame_index),
        };
        let (address, bytes) = self.section(name)?;
        let section = Section { flavour, address: address.0, bytes };
        let from_header = header.and_then(|(address, header)| section.search_header(address.0, header, pc));
        let offset = from_header.or_else(|| {
            let index = index.get_or_init(|| section.index(self.warnings()));
            Some(index[..index.partition_point(|(start, _)| *start <= pc)].last()?.1)
        })?;
        let entry = self.warnings().check(entry::NAME, section.description(offset))?;
        entry.range.contains(&pc).then_some((section, entry))
    }
}

impl From<&x86::Layout> for Unwinder {
    fn from(layout: &x86::Layout) -> Unwinder {
        Unwinder(Method::Table(layout.row()))
    }
}

impl Unwinder {
    /// The frame is the kernel's entry into a signal handler, so its caller was interrupted, not calling.
    pub fn is_signal_frame(&self) -> bool {
        matches!(&self.0, Method::Table(row) if row.is_signal_frame)
    }

    /// It knows where the frame and the return address are.
    pub fn is_complete(&self) -> bool {
        match &self.0 {
            Method::Table(_) => true,
            Method::Code(snapshot) => snapshot.is_complete(),
        }
    }

    /// s33 is known still, or again, to be the caller's.
    pub fn lacks_frame_pointer(&self) -> bool {
        matches!(&self.0, Method::Code(snapshot) if !snapshot.has_frame_pointer())
    }

    pub fn cfa(&self, frame: &dyn Frame) -> Result<Address> {
        match &self.0 {
            Method::Table(row) => row.cfa(frame),
            Method::Code(snapshot) => snapshot.cfa(frame),
        }
    }

    /// `None` in the outermost frame.
    pub fn return_address(&self, cfa: Address, frame: &dyn Frame) -> Result<Option<u64>> {
        let row = match &self.0 {
            Method::Code(snapshot) => return snapshot.return_address(cfa, frame).map(Some),
            Method::Table(row) if row.rule(row.return_column) == Some(&Rule::Undefined) => return Ok(None),
            Method::Table(row) => row,
        };
        let location =
            row.moved(row.return_column, cfa, frame).context("the return address has no rule")??;
        match location.address() {
            // GCC's rule for a wave computes the address itself, but is marked as its location.
            Some(address) if frame.wave().is_some() && address.space == Space::Global && is_computed(row) => {
                Ok(Some(address.offset))
            }
            _ => location.read_unsigned(frame.contents(), 8).map(Some),
        }
    }

    /// Where the caller's value of a register is. `None` means that this function has left it alone.
    pub fn moved(&self, register: u64, cfa: Address, frame: &dyn Frame) -> Option<Location> {
        let stack_pointer = match frame.wave() {
            None => (register == x86::STACK_POINTER).then_some(cfa.offset),
            Some(_) if cfa.space == Space::Global => {
                let half = amdgpu::GCC_STACK_POINTER.iter().position(|&half| half == register);
                half.map(|half| cfa.offset >> (half as u64 * amdgpu::WORD_BITS))
            }
            Some(wave) => (register == amdgpu::STACK_POINTER && cfa.space == Space::PrivateWave)
                .then(|| wave.stack_register_value(cfa).into()),
        };
        let from_cfa = || stack_pointer.map(|value| Location::implicit(&value.to_le_bytes()));
        match &self.0 {
            Method::Code(snapshot) => from_cfa().or_else(|| snapshot.moved(register, cfa, frame)),
            Method::Table(row) => {
                let moved = row.moved(register, cfa, frame);
                moved.map(|result| result.unwrap_or_else(|_| Unavailable::NotSaved.into())).or_else(from_cfa)
            }
        }
    }
}

fn is_computed(row: &Row) -> bool {
    matches!(row.rule(row.return_column), Some(Rule::Expression(_)))
}
