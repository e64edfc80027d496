//! A stopped wave, as stacks and expressions see it. Whatever it reads, it reads once for all lanes.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};
use rustc_hash::FxHashMap;
use wavebreak_api::{Address, CodeAddress, Lane, Space, TaskNumber, WaveInfo};
use wavebreak_dbgapi::{self as dbgapi, Viewpoint};
use wavebreak_inspect::{Disassembled, Machine, RegisterDescription, RegisterId, WaveFacts};
use wavebreak_symbols::ModuleMap;

use super::register_set::RegisterSet;
use super::{Architecture, Gpu};
use crate::instruction::LONGEST_INSTRUCTION;
use crate::line_cache::LineCache;
use crate::memory::Memory;

/// The lanes' private memory is interleaved in words of this size.
const INTERLEAVE: u64 = 4;

pub struct WaveMachine {
    process: Rc<dbgapi::Process>,
    id: dbgapi::WaveId,
    architecture: Rc<Architecture>,
    memory: Rc<Memory>,
    facts: WaveFacts,
    registers: Rc<RegisterSet>,
    contents: RefCell<FxHashMap<RegisterId, Vec<u8>>>,
    /// Local and private memory.
    own_memory: LineCache<Space>,
}

impl Gpu {
    /// For a few bytes of each of many waves, which are not worth a machine.
    pub fn read_register(
        &self,
        wave: &super::Wave,
        register: RegisterId,
        offset: usize,
        bytes: &mut [u8],
    ) -> Result<()> {
        let id = *self.register_set(wave)?.ids.get(register.0).context("The wave has no such register.")?;
        Ok(self.process.read_register(wave.id, id, offset, bytes)?)
    }

    pub fn machine(&self, number: TaskNumber, modules: &ModuleMap) -> Result<WaveMachine> {
        let wave = self.wave(number)?;
        let registers = self.register_set(wave)?;
        Ok(WaveMachine {
            process: Rc::clone(&self.process),
            id: wave.id,
            architecture: Rc::clone(&wave.architecture),
            memory: Rc::clone(&self.memory),
            facts: WaveFacts {
                info: WaveInfo { active: self.active_lanes(number)?, ..wave.info.clone() },
                architecture: wave.architecture.name().into(),
                dispatch: wave.dispatch.as_ref().map(|dispatch| dispatch.description(modules)),
                launcher: wave.launcher().and_then(|launcher| launcher.get()?.clone()),
            },
            registers,
            contents: RefCell::default(),
            own_memory: LineCache::default(),
        })
    }
}

impl WaveMachine {
    fn viewpoint(&self, lane: Option<Lane>) -> Viewpoint {
        lane.map_or(Viewpoint::Wave(self.id), |lane| Viewpoint::Lane(self.id, lane.0.into()))
    }

    /// The space that a generic address lands in.
    fn narrow(&self, address: Address, lane: Option<Lane>) -> Address {
        if address.space != Space::Generic {
            return address;
        }
        let mut apertures = [Space::PrivateLane, Space::Local].into_iter();
        let within = apertures.find_map(|space| self.convert_address(address, lane, space).ok());
        within.filter(|_| address.offset != 0).unwrap_or(Address::global(address.offset))
    }

    fn read_own(&self, space: Space, offset: u64, bytes: &mut [u8]) -> usize {
        self.own_memory.read(space, offset, bytes, |offset, bytes| {
            let Ok(space) = self.architecture.space(space) else { return 0 };
            self.process.read_memory(self.viewpoint(None), space, offset, bytes).unwrap_or(0)
        })
    }

    fn read_private(&self, start: u64, lane: Lane, bytes: &mut [u8]) -> usize {
        let row = INTERLEAVE * u64::from(self.facts.info.size);
        let mut count = 0;
        while count < bytes.len() && start <= u32::MAX.into() {
            let offset = start + count as u64;
            let length = ((INTERLEAVE - offset % INTERLEAVE) as usize).min(bytes.len() - count);
            let in_wave = offset / INTERLEAVE * row + u64::from(lane.0) * INTERLEAVE + offset % INTERLEAVE;
            if self.read_own(Space::PrivateWave, in_wave, &mut bytes[count..][..length]) < length {
                break;
            }
            count += length;
        }
        count
    }
}

impl Machine for WaveMachine {
    fn wave(&self) -> Option<&WaveFacts> {
        Some(&self.facts)
    }

    fn pc(&self) -> Result<CodeAddress> {
        Ok(CodeAddress(self.process.wave_pc(self.id)?))
    }

    fn registers(&self) -> &[RegisterDescription] {
        &self.registers.descriptions
    }

    fn dwarf_register(&self, number: u64) -> Option<RegisterId> {
        self.registers.by_dwarf_number.get(&number).copied()
    }

    fn read_register(&self, register: RegisterId, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let description = &self.registers.descriptions[register.0];
        let mut contents = self.contents.borrow_mut();
        let whole = match contents.entry(register) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut whole = vec![0; description.size];
                self.process.read_register(self.id, self.registers.ids[register.0], 0, &mut whole)?;
                entry.insert(whole)
            }
        };
        let part = whole.get(offset..).and_then(|rest| rest.get(..bytes.len()));
        bytes.copy_from_slice(
            part.with_context(|| format!("${} has only {} bytes.", description.name, description.size))?,
        );
        Ok(())
    }

    fn write_register(&self, register: RegisterId, offset: usize, bytes: &[u8]) -> Result<()> {
        self.memory.target.live()?;
        // Registers overlap, and some flags follow others.
        self.contents.borrow_mut().clear();
        self.memory.note_change();
        let written = self.process.write_register(self.id, self.registers.ids[register.0], offset, bytes);
        written.with_context(|| format!("Cannot write ${}", self.registers.descriptions[register.0].name))
    }

    fn read_some(&self, address: Address, lane: Option<Lane>, bytes: &mut [u8]) -> usize {
        let Address { space, offset } = self.narrow(address, lane);
        match space {
            Space::Global | Space::Generic => self.memory.read_some(offset, bytes),
            Space::Local | Space::PrivateWave => self.read_own(space, offset, bytes),
            Space::PrivateLane => lane.map_or(0, |lane| self.read_private(offset, lane, bytes)),
        }
    }

    fn write_memory(&self, address: Address, lane: Option<Lane>, bytes: &[u8]) -> Result<()> {
        self.memory.target.live()?;
        self.own_memory.clear();
        let Address { space, offset } = self.narrow(address, lane);
        if space == Space::Global {
            return self.memory.write(offset, bytes);
        }
        self.memory.note_change();
        let written =
            self.process.write_memory(self.viewpoint(lane), self.architecture.space(space)?, offset, bytes);
        let written = written.unwrap_or(0);
        ensure!(written == bytes.len(), "Cannot access memory at address {}", address.plus(written as u64));
        Ok(())
    }

    fn convert_address(&self, address: Address, lane: Option<Lane>, space: Space) -> Result<Address> {
        let (source, target) = (self.architecture.space(address.space)?, self.architecture.space(space)?);
        let converted = self.process.convert_address(self.viewpoint(lane), source, address.offset, target);
        let converted =
            converted.map_err(|_| anyhow!("{address} has no counterpart in {} memory.", space.name()))?;
        Ok(Address { space, offset: converted.address })
    }

    fn disassemble(&self, address: CodeAddress) -> Result<Disassembled> {
        let mut bytes = [0; LONGEST_INSTRUCTION];
        let count = self.memory.read_some(address.0, &mut bytes);
        ensure!(count > 0, "Cannot access memory at address {address}");
        Ok(self.architecture.decode(&bytes[..count], address).into())
    }
}
