//! The library's functions, and the symbol versions under which we know each.
//!
//! The list follows the header from 0.75 (ROCm 6.2 has 0.76) to 0.83.
//!
//! AMD gives a function a new symbol version whenever its meaning changes. So a release newer than
//! any we know is safe to use exactly when all of these are still found.
#![allow(unsafe_code)]

use std::ffi::c_void;

use super::callbacks::{Attachment, Callbacks, Symbolize, Symbolizer};
use super::{Allocation, SharedObject, Status, Text};
use crate::handle::*;
use crate::{LogLevel, Precision, Progress, ResumeMode, Version, WatchpointKind, WaveCreation};

pub type GetInfo<Id> = unsafe extern "C" fn(Id, u32, usize, *mut c_void) -> Status;
pub type List<Owner, Id> = extern "C" fn(Owner, &mut usize, &mut Allocation<Id>) -> Status;
/// The last parameter, if given, asks for the list only if it has changed.
pub type ProcessList<Id> =
    extern "C" fn(ProcessId, &mut usize, &mut Allocation<Id>, Option<&mut u32>) -> Status;

/// A function whose parameters changed between the releases that we know.
#[derive(Clone, Copy)]
pub enum Signature<Old, New> {
    Old(Old),
    New(New),
}

type AddressDependency = Signature<
    extern "C" fn(AddressSpaceId, u64, &mut u32) -> Status,
    extern "C" fn(ProcessId, WaveId, AddressSpaceId, u64, &mut u32) -> Status,
>;
type ConvertAddressSpace = Signature<
    extern "C" fn(WaveId, u32, AddressSpaceId, u64, AddressSpaceId, &mut u64, &mut u64) -> Status,
    extern "C" fn(ProcessId, WaveId, u32, AddressSpaceId, u64, AddressSpaceId, &mut u64, &mut u64) -> Status,
>;

macro_rules! functions {
    ($($name:ident @ $versions:tt: $signature:ty,)*) => {
        /// Those that are not `unsafe` here still need the one thread that `Library::call` ensures.
        pub struct Functions {
            $(pub $name: $signature,)*
            pub address_dependency: AddressDependency,
            pub convert_address_space: ConvertAddressSpace,
            /// New in 0.77.
            pub set_alu_exceptions_precision: Option<extern "C" fn(ProcessId, Precision) -> Status>,
        }

        #[cfg(test)]
        pub const VERSIONS: &[(&str, &[u32])] = &[$((stringify!($name), &$versions)),*];

        impl Functions {
            /// The error names a function that the library has in no form that we know.
            pub fn find(object: &SharedObject) -> Result<Functions, &'static str> {
                // SAFETY: each signature is the header's for the versions beside it.
                unsafe {
                    Ok(Functions {
                        $($name: any_of(object, concat!("amd_dbgapi_", stringify!($name)), &$versions)?,)*
                        address_dependency: either(object, "amd_dbgapi_address_dependency", 64, 79)?,
                        convert_address_space: either(object, "amd_dbgapi_convert_address_space", 62, 81)?,
                        set_alu_exceptions_precision:
                            object.function("amd_dbgapi_set_alu_exceptions_precision", 77),
                    })
                }
            }
        }
    };
}

functions! {
    initialize @ [74, 76]: extern "C" fn(&Callbacks) -> Status,
    finalize @ [54]: extern "C" fn() -> Status,
    set_log_level @ [54]: extern "C" fn(LogLevel),

    get_architecture @ [54]: extern "C" fn(u32, &mut ArchitectureId) -> Status,
    architecture_get_info @ [54, 82]: GetInfo<ArchitectureId>,
    disassemble_instruction @ [54]: unsafe extern "C" fn(
        ArchitectureId, u64, &mut u64, *const u8, &mut Text, &mut Symbolizer, Symbolize,
    ) -> Status,
    classify_instruction @ [58]: unsafe extern "C" fn(
        ArchitectureId, u64, &mut u64, *const u8, &mut u32, &mut u32, &mut Allocation<u64>,
    ) -> Status,

    process_attach @ [56]: unsafe extern "C" fn(*const Attachment, &mut ProcessId) -> Status,
    process_detach @ [54]: extern "C" fn(ProcessId) -> Status,
    process_get_info @ [56, 77, 80]: GetInfo<ProcessId>,
    process_set_progress @ [74, 76]: extern "C" fn(ProcessId, Progress) -> Status,
    process_set_wave_creation @ [74, 76]: extern "C" fn(ProcessId, WaveCreation) -> Status,
    process_freeze @ [74, 76]: extern "C" fn(ProcessId) -> Status,
    process_unfreeze @ [74, 76]: extern "C" fn(ProcessId) -> Status,
    set_memory_precision @ [54]: extern "C" fn(ProcessId, Precision) -> Status,

    process_next_pending_event @ [54]: extern "C" fn(ProcessId, &mut EventId, &mut u32) -> Status,
    event_get_info @ [54]: GetInfo<EventId>,
    event_processed @ [54]: extern "C" fn(EventId) -> Status,
    report_breakpoint_hit @ [54]: extern "C" fn(BreakpointId, usize, &mut u32) -> Status,

    process_code_object_list @ [54]: ProcessList<CodeObjectId>,
    code_object_get_info @ [54]: GetInfo<CodeObjectId>,
    process_agent_list @ [54]: ProcessList<AgentId>,
    agent_get_info @ [67]: GetInfo<AgentId>,
    process_queue_list @ [54]: ProcessList<QueueId>,
    queue_get_info @ [68]: GetInfo<QueueId>,
    queue_packet_list @ [54]:
        extern "C" fn(QueueId, &mut u64, &mut u64, &mut usize, Option<&mut Allocation<u8>>) -> Status,
    process_dispatch_list @ [54]: ProcessList<DispatchId>,
    dispatch_get_info @ [54, 82]: GetInfo<DispatchId>,
    process_workgroup_list @ [64]: ProcessList<WorkGroupId>,
    workgroup_get_info @ [64, 82]: GetInfo<WorkGroupId>,

    process_wave_list @ [54]: ProcessList<WaveId>,
    wave_get_info @ [64, 82]: GetInfo<WaveId>,
    wave_stop @ [74, 76]: extern "C" fn(WaveId) -> Status,
    wave_resume @ [74, 76]: extern "C" fn(WaveId, ResumeMode, u32) -> Status,
    displaced_stepping_start @ [74, 76]:
        unsafe extern "C" fn(WaveId, *const u8, &mut DisplacedSteppingId) -> Status,
    displaced_stepping_complete @ [74, 76]: extern "C" fn(WaveId, DisplacedSteppingId) -> Status,

    set_watchpoint @ [74, 76]: extern "C" fn(ProcessId, u64, u64, WatchpointKind, &mut WatchpointId) -> Status,
    remove_watchpoint @ [74, 76]: extern "C" fn(WatchpointId) -> Status,
    watchpoint_get_info @ [62]: GetInfo<WatchpointId>,

    architecture_register_class_list @ [54]: List<ArchitectureId, RegisterClassId>,
    architecture_register_class_get_info @ [54]: GetInfo<RegisterClassId>,
    architecture_register_list @ [54]: List<ArchitectureId, RegisterId>,
    register_get_info @ [70]: GetInfo<RegisterId>,
    register_is_in_register_class @ [54]: extern "C" fn(RegisterClassId, RegisterId, &mut u32) -> Status,
    dwarf_register_to_register @ [54]: extern "C" fn(ArchitectureId, u64, &mut RegisterId) -> Status,
    wave_register_list @ [54]: List<WaveId, RegisterId>,
    wave_register_exists @ [54]: extern "C" fn(WaveId, RegisterId, &mut u32) -> Status,
    read_register @ [62]: unsafe extern "C" fn(WaveId, RegisterId, usize, usize, *mut u8) -> Status,
    write_register @ [74, 76]: unsafe extern "C" fn(WaveId, RegisterId, usize, usize, *const u8) -> Status,
    prefetch_register @ [62]: extern "C" fn(WaveId, RegisterId, usize) -> Status,

    architecture_address_space_list @ [54]: List<ArchitectureId, AddressSpaceId>,
    address_space_get_info @ [62]: GetInfo<AddressSpaceId>,
    dwarf_address_space_to_address_space @ [54]:
        extern "C" fn(ArchitectureId, u64, &mut AddressSpaceId) -> Status,
    read_memory @ [54, 78]:
        unsafe extern "C" fn(ProcessId, WaveId, u32, AddressSpaceId, u64, &mut usize, *mut u8) -> Status,
    write_memory @ [74, 76, 78]:
        unsafe extern "C" fn(ProcessId, WaveId, u32, AddressSpaceId, u64, &mut usize, *const u8) -> Status,
}

impl SharedObject {
    /// `None` if this is some other library.
    pub fn version(&self) -> Option<Version> {
        type GetVersion = extern "C" fn(&mut u32, &mut u32, &mut u32);
        // SAFETY: the header's signature.
        let get_version: GetVersion = unsafe { self.function("amd_dbgapi_get_version", 54) }?;
        let mut version = Version::default();
        get_version(&mut version.major, &mut version.minor, &mut version.patch);
        Some(version)
    }
}

/// # Safety
/// `F` is the function's signature in all of `versions`.
unsafe fn any_of<F: Copy>(
    object: &SharedObject,
    name: &'static str,
    versions: &[u32],
) -> Result<F, &'static str> {
    // SAFETY: the caller's promise.
    versions.iter().rev().find_map(|&minor| unsafe { object.function(name, minor) }).ok_or(name)
}

/// # Safety
/// `Old` and `New` are the function's signatures in those two versions.
unsafe fn either<Old: Copy, New: Copy>(
    object: &SharedObject,
    name: &'static str,
    old: u32,
    new: u32,
) -> Result<Signature<Old, New>, &'static str> {
    // SAFETY: the caller's promise.
    let (old, new) = unsafe { (object.function(name, old), object.function(name, new)) };
    new.map(Signature::New).or(old.map(Signature::Old)).ok_or(name)
}
