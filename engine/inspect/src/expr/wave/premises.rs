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
    fn put_to(self, machine: &dyn Machine, answer: &mut Vec<u8>) {
        answer.clear();
        match self {
            Question::Register { register, offset, length } => {
                answer.resize(length, 0);
                if machine.read_register(register, offset, answer).is_err() {
                    answer.clear();
                }
            }
            Question::Memory { address, lane, length } => {
                answer.resize(length, 0);
                let count = machine.read_some(address, lane, answer);
                answer.truncate(count);
            }
            Question::Conversion { address, lane, space } => {
                let converted = machine.convert_address(address, lane, space);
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
        let mut answer = Vec::new();
        self.0.iter().all(|(question, expected)| {
            question.put_to(machine, &mut answer);
            answer == *expected
        })
    }
}

/// A wave that notes what it is asked. Its pc, its code and its dispatch are taken for granted.
pub struct Recorder<'a> {
    machine: &'a dyn Machine,
    premises: RefCell<Premises>,
}

impl<'a> Recorder<'a> {
    pub fn new(machine: &'a dyn Machine) -> Recorder<'a> {
        Recorder { machine, premises: RefCell::default() }
    }

    /// What has been read since the last call.
    pub fn take(&self) -> Premises {
        self.premises.take()
    }

    fn note(&self, question: Question) {
        self.premises.borrow_mut().0.entry(question).or_insert_with(|| {
            let mut answer = Vec::new();
            question.put_to(self.machine, &mut answer);
            answer
        });
    }
}

impl Machine for Recorder<'_> {
    fn wave(&self) -> Option<&WaveFacts> {
        self.machine.wave()
    }

    fn pc(&self) -> Result<CodeAddress> {
        self.machine.pc()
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
