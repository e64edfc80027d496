//! Has a C compiler check our numbers and layouts against the real header.

use std::fmt::Write;
use std::mem::offset_of;
use std::process::Command;

use crate::abi::callbacks::{Callbacks, ClientQuery};
use crate::abi::{CoreState, LITTLE_ENDIAN, NO_LANE, Status, WatchpointList, query};
use crate::event::RawEventKind;
use crate::instruction::RawInstructionKind;
use crate::*;

const WITH_ROCM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../with-rocm");

/// Constants that an older header lacks, with the version that brought each.
const RECENT: &[(&str, u32)] = &[
    ("AMD_DBGAPI_STATUS_ERROR_MEMORY_UNAVAILABLE", 78),
    ("AMD_DBGAPI_PROCESS_INFO_PRECISE_ALU_EXCEPTIONS_SUPPORTED", 77),
    ("AMD_DBGAPI_PROCESS_INFO_CORE_STATE", 77),
    ("AMD_DBGAPI_ALU_EXCEPTIONS_PRECISION_PRECISE", 77),
];

#[track_caller]
fn check(facts: impl IntoIterator<Item = (String, i64)>) {
    let mut source = String::from("#include <amd-dbgapi/amd-dbgapi.h>\nint main(void) { int wrong = 0;\n");
    for (expression, value) in facts {
        let since = RECENT.iter().find(|(name, _)| *name == expression).map_or(0, |(_, minor)| *minor);
        writeln!(source, "#if AMD_DBGAPI_VERSION_MINOR >= {since}").unwrap();
        // The header's bit 31 is a negative `int`, so only the low 32 bits are compared.
        let condition = format!("(uint32_t) ({expression}) != (uint32_t) {value}");
        writeln!(source, "if ({condition}) wrong = __builtin_puts(\"{expression} is not {value}\");\n#endif")
            .unwrap();
    }
    source.push_str("return wrong != 0; }\n");

    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("check.c"), source).unwrap();
    let script = r#"cc -I"${ROCM_PATH:-/usr}/include" check.c -o check && ./check"#;
    let output = Command::new(WITH_ROCM).args(["sh", "-c", script]).current_dir(&directory).output().unwrap();
    let text = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&text));
}

/// `SingleStep` becomes `SINGLE_STEP`, which itself stays as it is.
fn header_spelling(name: &str) -> String {
    let mut spelled = String::new();
    let mut previous = '_';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spelled.push('_');
        }
        spelled.push(letter.to_ascii_uppercase());
        previous = letter;
    }
    spelled
}

#[test]
fn enumerations_and_queries_have_the_header_s_numbers() {
    let tables = [
        query::CONSTANTS,
        AddressSpaceAccess::CONSTANTS,
        AgentState::CONSTANTS,
        BreakpointAction::CONSTANTS,
        ClientQuery::CONSTANTS,
        Dependency::CONSTANTS,
        Error::CONSTANTS,
        Exceptions::CONSTANTS,
        FenceScope::CONSTANTS,
        LogLevel::CONSTANTS,
        Precision::CONSTANTS,
        Progress::CONSTANTS,
        QueueState::CONSTANTS,
        QueueType::CONSTANTS,
        RawEventKind::CONSTANTS,
        RawInstructionKind::CONSTANTS,
        RegisterProperties::CONSTANTS,
        ResumeMode::CONSTANTS,
        RuntimeState::CONSTANTS,
        StopReasons::CONSTANTS,
        WatchpointKind::CONSTANTS,
        WatchpointSharing::CONSTANTS,
        WaveCreation::CONSTANTS,
        WaveState::CONSTANTS,
    ];
    let constants = tables.into_iter().flatten();
    check(
        constants
            .map(|(prefix, name, value)| (format!("AMD_DBGAPI_{prefix}_{}", header_spelling(name)), *value)),
    );
}

#[test]
fn single_constants_have_the_header_s_numbers() {
    let constants: [(&str, i64); _] = [
        ("STATUS_SUCCESS", Status::SUCCESS.0.into()),
        ("STATUS_ERROR", Status::ERROR.0.into()),
        ("STATUS_FATAL", Status::FATAL.0.into()),
        ("STATUS_ERROR_NOT_AVAILABLE", Status::ERROR_NOT_AVAILABLE.0.into()),
        (
            "STATUS_ERROR_INVALID_ARGUMENT_COMPATIBILITY",
            Status::ERROR_INVALID_ARGUMENT_COMPATIBILITY.0.into(),
        ),
        ("STATUS_ERROR_MEMORY_ACCESS", Status::ERROR_MEMORY_ACCESS.0.into()),
        ("STATUS_ERROR_SYMBOL_NOT_FOUND", Status::ERROR_SYMBOL_NOT_FOUND.0.into()),
        ("LANE_NONE", NO_LANE.into()),
        ("ENDIAN_LITTLE", LITTLE_ENDIAN.into()),
        ("ADDRESS_SPACE_GLOBAL.handle", AddressSpaceId::GLOBAL.0 as i64),
        ("WAVE_NONE.handle", WaveId::default().0 as i64),
        ("ALU_EXCEPTIONS_PRECISION_PRECISE", Precision::Precise as i64),
        ("DISPATCH_BARRIER_NONE", false.into()),
        ("REGISTER_ABSENT", false.into()),
        ("REGISTER_CLASS_STATE_NOT_MEMBER", false.into()),
    ];
    check(constants.map(|(name, value)| (format!("AMD_DBGAPI_{name}"), value)));
}

macro_rules! layout {
    ($ours:ty, $theirs:literal $(, $field:ident)*) => {
        vec![
            (format!("sizeof (amd_dbgapi_{})", $theirs), size_of::<$ours>()),
            $((format!("offsetof (amd_dbgapi_{}, {})", $theirs, stringify!($field)), offset_of!($ours, $field)),)*
        ]
    };
}

#[test]
fn structures_have_the_header_s_layout() {
    let layouts = [
        layout!(
            Callbacks,
            "callbacks_t",
            allocate_memory,
            deallocate_memory,
            client_process_get_info,
            insert_breakpoint,
            remove_breakpoint,
            xfer_global_memory,
            log_message
        ),
        layout!(CoreState, "core_state_data_t", endianness, size, data),
        layout!(WatchpointList, "watchpoint_list_t", count, watchpoint_ids),
        layout!([u64; 3], "direct_call_register_pair_information_t"),
        layout!(WaveId, "wave_id_t"),
        layout!(Status, "status_t"),
        layout!(ResumeMode, "resume_mode_t"),
        layout!(Exceptions, "exceptions_t"),
        layout!(usize, "size_t"),
    ];
    check(layouts.into_iter().flatten().map(|(expression, value)| (expression, value as i64)));
}
