//! All registers of a frame, with the variables that live in them.

use rustc_hash::FxHashMap;
use wavebreak_api::{Address, FrameKind, Register, RegisterGroup, RegisterShape};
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

/// Where in memory a host frame keeps its caller's general registers.
pub fn saved_registers(
    machine: &dyn Machine,
    modules: &ModuleMap,
    frame: &StackFrame,
) -> Vec<(String, Address)> {
    const RETURN_ADDRESS_SIZE: u64 = 8;

    let caller = frame.physical_caller(machine, modules).filter(|_| machine.wave().is_none());
    let Some((caller, cfa)) = caller.zip(frame.id.cfa) else { return Vec::new() };
    let saved = |(index, register): (usize, &RegisterDescription)| {
        let place = |frame: &StackFrame| frame.register_location(machine, RegisterId(index)).address();
        let address = match register.name.as_str() {
            "rip" if frame.kind != FrameKind::Signal => {
                Address::global(cfa.offset.wrapping_sub(RETURN_ADDRESS_SIZE))
            }
            _ => place(&caller).filter(|address| Some(*address) != place(frame))?,
        };
        (register.group == RegisterGroup::General).then(|| (register.name.clone(), address))
    };
    machine.registers().iter().enumerate().filter_map(saved).collect()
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
