//! All registers of a frame, with the variables that live in them.

use rustc_hash::FxHashMap;
use wavebreak_api::{Register, RegisterShape};
use wavebreak_symbols::ModuleMap;
use wavebreak_symbols::location::Storage;

use super::StackFrame;
use crate::{Machine, RegisterDescription, RegisterId};

/// No variable that is larger than this lives in registers.
const LARGEST_IN_REGISTERS: u64 = 2048;

pub fn read_registers(machine: &dyn Machine, modules: &ModuleMap, frame: &StackFrame) -> Vec<Register> {
    let mut variables = variables_by_register(machine, modules, frame);
    let read = |(index, description): (usize, &RegisterDescription)| {
        let mut bytes = vec![0; description.size];
        let location = frame.register_location(machine, RegisterId(index));
        let bytes = location.read(&frame.view(machine), &mut bytes).ok().map(|()| bytes);
        let pointer = bytes.as_ref().filter(|_| description.shape == RegisterShape::CodePointer);
        let pointer = pointer.and_then(|bytes| Some(u64::from_le_bytes(*bytes.first_chunk()?)));
        Register {
            name: description.name.clone(),
            group: description.group,
            shape: description.shape.clone(),
            symbol: pointer.and_then(|address| modules.symbol_offset(address)),
            bytes,
            variables: variables.remove(&RegisterId(index)).unwrap_or_default(),
        }
    };
    machine.registers().iter().enumerate().map(read).collect()
}

fn variables_by_register(
    machine: &dyn Machine,
    modules: &ModuleMap,
    frame: &StackFrame,
) -> FxHashMap<RegisterId, Vec<String>> {
    let mut names: FxHashMap<RegisterId, Vec<String>> = FxHashMap::default();
    for variable in frame.scopes().into_iter().flat_map(|scope| scope.variables()) {
        let bits = variable.ty.size().unwrap_or(0).min(LARGEST_IN_REGISTERS) * 8;
        for part in frame.locate(machine, modules, variable).parts(bits) {
            if let Storage::Register(register) = part.location.storage {
                let names = names.entry(register).or_default();
                if names.last() != Some(&variable.name) {
                    names.push(variable.name.clone());
                }
            }
        }
    }
    names
}
