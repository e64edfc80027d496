//! What the host thread that launched a region knows about its variables, read once while that thread waits.

use wavebreak_api::{Address, CodeAddress};
use wavebreak_symbols::{ModuleMap, Type};

use crate::value::{Shape, Target};
use crate::{Launch, Machine, StackFrame};

// LLVM's `KernelArgsTy`: a version, a count that the runtime overwrites, and pointers to arrays.
const ARGUMENTS_VERSION: u32 = 3;
const BASES: u64 = 8;
const MAP_TYPES: u64 = 32;
const MAP_NAMES: u64 = 40;
const MAP_TYPE_IS_ARGUMENT: u64 = 0x20;
const MAP_TYPE_IS_BY_VALUE: u64 = 0x100;
/// Above this, a member has the number of its parent.
const MAP_TYPE_PARENT_SHIFT: u32 = 48;
const MOST_MAPPINGS: u32 = 1 << 12;
const LONGEST_MAP_NAME: usize = 4096;

/// `lea N(%rbp),%r9`, with an offset of four bytes or of one.
const LOAD_SIXTH_ARGUMENT: [u8; 3] = [0x4c, 0x8d, 0x8d];
const LOAD_NEAR_SIXTH_ARGUMENT: [u8; 3] = [0x4c, 0x8d, 0x4d];
const CALL_SIZE: u64 = 5;

#[derive(Debug, Default)]
pub struct Launcher {
    variables: Vec<HostVariable>,
    mappings: Vec<Mapping>,
}

#[derive(Debug)]
struct HostVariable {
    name: String,
    /// With its bounds, if it is an array and all are known.
    array_type: Option<Type>,
    /// Of its data, even if it has a descriptor.
    address: Option<u64>,
}

/// One of the kernel's arguments that points to a copy of something on the host.
#[derive(Debug)]
struct Mapping {
    /// Only what a clause names has one.
    name: Option<String>,
    host: u64,
    /// If it is a descriptor, where on the host its data is.
    host_data: Option<u64>,
    device: Address,
}

impl Launcher {
    /// `frame` is the one of `thread` that has the directive, and `wave` one that runs the region.
    pub fn read(
        thread: &dyn Machine,
        frame: &StackFrame,
        wave: &dyn Machine,
        modules: &ModuleMap,
    ) -> Launcher {
        let Some(module) = frame.module() else { return Launcher::default() };
        let host = Target {
            machine: thread,
            modules,
            frame: Some(frame),
            lane: None,
            types_only: false,
            is_fortran: true,
        };
        let variables = frame.scopes().into_iter().flat_map(|scope| scope.variables()).map(|variable| {
            let value = host.variable(module, variable);
            let is_complete = Shape::is_known(&value.ty);
            HostVariable {
                name: variable.name.clone(),
                address: value.address().map(|address| address.offset),
                array_type: is_complete.then_some(value.ty),
            }
        });
        Launcher {
            variables: variables.collect(),
            mappings: mappings(thread, frame, wave, modules).unwrap_or_default(),
        }
    }

    pub(super) fn array_type(&self, name: &str) -> Option<&Type> {
        self.variable(name)?.array_type.as_ref()
    }

    /// `fixed_address` is that of a module's variable on the host.
    pub(super) fn device_address(&self, name: &str, fixed_address: Option<u64>) -> Option<Address> {
        let on_host = fixed_address.or_else(|| self.variable(name)?.address);
        let is_named = |mapping: &&Mapping| mapping.name.as_deref() == Some(name);
        let is_there = |mapping: &&Mapping| {
            on_host.is_some() && [Some(mapping.host), mapping.host_data].contains(&on_host)
        };
        let mappings = || self.mappings.iter();
        mappings().find(is_named).or_else(|| mappings().find(is_there)).map(|mapping| mapping.device)
    }

    fn variable(&self, name: &str) -> Option<&HostVariable> {
        self.variables.iter().find(|variable| variable.name == name)
    }
}

fn bytes<const SIZE: usize>(machine: &dyn Machine, address: u64) -> Option<[u8; SIZE]> {
    let mut bytes = [0; SIZE];
    machine.read_memory(Address::global(address), None, &mut bytes).ok().map(|()| bytes)
}

fn word(machine: &dyn Machine, address: u64) -> Option<u64> {
    bytes(machine, address).map(u64::from_le_bytes)
}

/// Pairs what the host has passed to LLVM's runtime with what that has passed to the kernel.
fn mappings(
    thread: &dyn Machine,
    frame: &StackFrame,
    wave: &dyn Machine,
    modules: &ModuleMap,
) -> Option<Vec<Mapping>> {
    let block = argument_block(thread, frame)?;
    bytes(thread, block).filter(|&version| u32::from_le_bytes(version) == ARGUMENTS_VERSION)?;
    let element = |array: u64, index: u32| {
        word(thread, word(thread, block.wrapping_add(array))?.wrapping_add(u64::from(index) * 8))
    };
    let has_type = |index, flag| element(MAP_TYPES, index).is_some_and(|flags| flags & flag != 0);
    let passed = (0..MOST_MAPPINGS).filter(|&index| has_type(index, MAP_TYPE_IS_ARGUMENT));

    // The runtime puts an argument of its own first.
    let launch = Launch::of(wave, modules).ok()?;
    let arguments = launch.kernel.arguments.get(1..)?;
    let mapping = |(argument, index)| {
        let host = element(BASES, index).filter(|_| !has_type(index, MAP_TYPE_IS_BY_VALUE))?;
        let has_members = element(MAP_TYPES, index + 1)? >> MAP_TYPE_PARENT_SHIFT == u64::from(index) + 1;
        Some(Mapping {
            name: element(MAP_NAMES, index).and_then(|text| map_name(thread, text)),
            host,
            host_data: has_members.then(|| word(thread, host)).flatten(),
            device: Address::global(word(wave, launch.address_of(argument).offset)?),
        })
    };
    Some(arguments.iter().zip(passed).filter_map(mapping).collect())
}

/// The last argument of `__tgt_target_kernel`, which unoptimised code loads just before the call.
fn argument_block(thread: &dyn Machine, frame: &StackFrame) -> Option<u64> {
    let call: CodeAddress = frame.pc.minus(CALL_SIZE);
    let before: [u8; 7] = bytes(thread, call.0.checked_sub(7)?)?;
    let offset = match before {
        [a, b, c, offset @ ..] if [a, b, c] == LOAD_SIXTH_ARGUMENT => i32::from_le_bytes(offset),
        [.., a, b, c, offset] if [a, b, c] == LOAD_NEAR_SIXTH_ARGUMENT => (offset as i8).into(),
        _ => return None,
    };
    let base = frame.register_location(thread, thread.register_named("rbp")?);
    Some(base.read_unsigned(&frame.view(thread), 8).ok()?.wrapping_add_signed(offset.into()))
}

/// From `;file;name;line;column;;`.
fn map_name(thread: &dyn Machine, address: u64) -> Option<String> {
    let mut text = vec![0; LONGEST_MAP_NAME];
    thread.read_some(Address::global(address), None, &mut text);
    let text = std::ffi::CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?;
    text.rsplit(';').nth(4).filter(|&name| name != "unknown").map(str::to_owned)
}
