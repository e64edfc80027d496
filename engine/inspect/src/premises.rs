//! What was read of a wave in working something out. Where another wave holds the same, so does the result.

use std::cell::RefCell;

use anyhow::Result;
use rustc_hash::FxHashMap;
use wavebreak_api::{Address, CodeAddress, Lane, Space};

use crate::{Disassembled, Machine, RegisterDescription, RegisterId, WaveFacts};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Register { register: RegisterId, offset: usize, length: usize },
    Memory { address: Address, lane: Option<Lane>, length: usize },
    Conversion { address: Address, lane: Option<Lane>, space: Space },
}

/// Each question with its answer, which is empty if there was none.
#[derive(Default)]
pub struct Premises(FxHashMap<Question, Vec<u8>>);

impl Question {
    fn put<'a>(
        self,
        read_register: impl Fn(RegisterId, usize, &mut [u8]) -> Result<()>,
        machine: impl Fn() -> Option<&'a dyn Machine>,
        answer: &mut Vec<u8>,
    ) {
        answer.clear();
        match self {
            Question::Register { register, offset, length } => {
                answer.resize(length, 0);
                if read_register(register, offset, answer).is_err() {
                    answer.clear();
                }
            }
            Question::Memory { address, lane, length } => {
                answer.resize(length, 0);
                let count = machine().map_or(0, |machine| machine.read_some(address, lane, answer));
                answer.truncate(count);
            }
            Question::Conversion { address, lane, space } => {
                let converted =
                    machine().and_then(|machine| machine.convert_address(address, lane, space).ok());
                answer.extend(converted.iter().flat_map(|address| address.offset.to_le_bytes()));
            }
        }
    }
}

impl Premises {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn hold(&self, machine: &dyn Machine) -> bool {
        self.hold_lazily(
            |register, offset, bytes| machine.read_register(register, offset, bytes),
            || Some(machine),
        )
    }

    /// The same for a wave whose registers are cheaper to read than its machine is to make.
    pub fn hold_lazily<'a>(
        &self,
        read_register: impl Fn(RegisterId, usize, &mut [u8]) -> Result<()>,
        machine: impl Fn() -> Option<&'a dyn Machine>,
    ) -> bool {
        let mut answer = Vec::new();
        self.0.iter().all(|(question, expected)| {
            question.put(&read_register, &machine, &mut answer);
            answer == *expected
        })
    }
}

/// A wave that notes what it is asked. Its pc, its code and its dispatch are taken for granted.
pub struct Recorder<'a> {
    machine: &'a dyn Machine,
    /// In the place of the wave's own.
    pc: Option<CodeAddress>,
    premises: RefCell<Premises>,
}

impl<'a> Recorder<'a> {
    pub fn new(machine: &'a dyn Machine) -> Recorder<'a> {
        Recorder { machine, pc: None, premises: RefCell::default() }
    }

    /// The wave as if it were at `pc`.
    pub fn at(machine: &'a dyn Machine, pc: CodeAddress) -> Recorder<'a> {
        Recorder { pc: Some(pc), ..Recorder::new(machine) }
    }

    /// What has been read since the last call.
    pub fn take(&self) -> Premises {
        self.premises.take()
    }

    fn note(&self, question: Question) {
        self.premises.borrow_mut().0.entry(question).or_insert_with(|| {
            let mut answer = Vec::new();
            let read_register =
                |register, offset, bytes: &mut [u8]| self.machine.read_register(register, offset, bytes);
            question.put(read_register, || Some(self.machine), &mut answer);
            answer
        });
    }
}

impl Machine for Recorder<'_> {
    fn wave(&self) -> Option<&WaveFacts> {
        self.machine.wave()
    }

    fn pc(&self) -> Result<CodeAddress> {
        self.pc.map_or_else(|| self.machine.pc(), Ok)
    }

    fn registers(&self) -> &[RegisterDescription] {
        self.machine.registers()
    }

    fn dwarf_register(&self, number: u64) -> Option<RegisterId> {
        self.machine.dwarf_register(number)
    }

    fn read_register(&self, register: RegisterId, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.note(Question::Register { register, offset, length: bytes.len() });
        self.machine.read_register(register, offset, bytes)
    }

    fn write_register(&self, register: RegisterId, offset: usize, bytes: &[u8]) -> Result<()> {
        self.machine.write_register(register, offset, bytes)
    }

    fn read_some(&self, address: Address, lane: Option<Lane>, bytes: &mut [u8]) -> usize {
        let lane_if_it_matters =
            lane.filter(|_| matches!(address.space, Space::Generic | Space::PrivateLane));
        self.note(Question::Memory { address, lane: lane_if_it_matters, length: bytes.len() });
        self.machine.read_some(address, lane, bytes)
    }

    fn write_memory(&self, address: Address, lane: Option<Lane>, bytes: &[u8]) -> Result<()> {
        self.machine.write_memory(address, lane, bytes)
    }

    fn convert_address(&self, address: Address, lane: Option<Lane>, space: Space) -> Result<Address> {
        self.note(Question::Conversion { address, lane, space });
        self.machine.convert_address(address, lane, space)
    }

    fn disassemble(&self, address: CodeAddress) -> Result<Disassembled> {
        self.machine.disassemble(address)
    }
}
