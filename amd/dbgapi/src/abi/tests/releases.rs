//! Loads stand-ins for other releases of the library, and makes them fail in its ways.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use crate::abi::functions::VERSIONS;
use crate::*;

const WORKING_FUNCTIONS: &str = include_str!("stand_in.c");
/// Those that `VERSIONS` leaves out, each with its first version.
const FOUND_SEPARATELY: &[(&str, &[u32])] = &[
    ("get_version", &[54]),
    ("address_dependency", &[64]),
    ("convert_address_space", &[62]),
    ("set_alu_exceptions_precision", &[77]),
];
/// The last release that a real library is tested with.
const INSTALLED: u32 = 77;
/// The functions that AMD's headers have given a new symbol version since, whatever we believe.
const RENEWED: &[(u32, &[&str])] = &[
    (78, &["read_memory", "write_memory"]),
    (79, &["address_dependency"]),
    (80, &["process_get_info"]),
    (81, &["convert_address_space"]),
    (82, &["architecture_get_info", "dispatch_get_info", "workgroup_get_info", "wave_get_info"]),
];

struct StandIn {
    path: PathBuf,
    _directory: TempDir,
    /// A process holds one library at a time, so the tests take turns.
    _turn: MutexGuard<'static, ()>,
}

impl StandIn {
    /// Release 0.`minor`, in which the function `changed`, if any, has a new meaning.
    fn build(minor: u32, changed: Option<&str>) -> StandIn {
        static TURN: Mutex<()> = Mutex::new(());
        let mut source = WORKING_FUNCTIONS.to_owned();
        let mut exports = BTreeMap::<u32, String>::new();
        for (name, versions) in VERSIONS.iter().chain(FOUND_SEPARATELY) {
            let early = versions.iter().filter(|&&version| version <= INSTALLED);
            let late = RENEWED.iter().filter(|(_, names)| names.contains(name)).map(|(version, _)| version);
            let Some(&known) = early.chain(late).rfind(|&&version| version <= minor) else { continue };
            let version = if changed == Some(name) { minor } else { known };
            *exports.entry(version).or_default() += &format!("amd_dbgapi_{name}; ");
            if !source.contains(&format!("amd_dbgapi_{name}(")) {
                source += &format!("int amd_dbgapi_{name}(void) {{ return 0; }}\n");
            }
        }
        let nodes =
            exports.iter().map(|(minor, names)| format!("AMD_DBGAPI_0.{minor} {{ global: {names} }};\n"));

        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("library.c"), source).unwrap();
        std::fs::write(directory.path().join("exports"), nodes.collect::<String>()).unwrap();
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "library.c", "-Wl,--version-script=exports", "-o", "library.so"]);
        assert!(compiler.arg(format!("-DMINOR={minor}")).current_dir(&directory).status().unwrap().success());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        StandIn { path: directory.path().join("library.so"), _directory: directory, _turn }
    }

    fn attach(&self, on_insert: impl Fn() -> Result<(), Refused> + 'static) -> Process {
        Library::load(Some(&self.path)).unwrap().attach(1, Rc::new(OnInsert(on_insert))).unwrap()
    }

    fn refusal(&self) -> String {
        refusal(&self.path).replace(self.path.to_str().unwrap(), "LIBRARY")
    }
}

fn refusal(path: &Path) -> String {
    Library::load(Some(path)).err().expect("the library is refused").to_string()
}

struct OnInsert<F>(F);

impl<F: Fn() -> Result<(), Refused>> Client for OnInsert<F> {
    fn insert_breakpoint(&self, _: BreakpointId, _: u64) -> Result<(), Refused> {
        self.0()
    }

    fn remove_breakpoint(&self, _: BreakpointId) -> Result<(), Refused> {
        Err(Refused)
    }

    fn read_memory(&self, _: u64, _: &mut [u8]) -> usize {
        0
    }

    fn write_memory(&self, _: u64, _: &[u8]) -> usize {
        0
    }
}

#[test]
fn every_release_is_called_with_its_own_signatures() {
    for minor in [75, 76, 77, 78, 79, 80, 81, 82, 83, 99] {
        let stand_in = StandIn::build(minor, None);
        let process = stand_in.attach(|| Ok(()));
        assert_eq!(process.library().version().is_checked(), minor != 99);
        let (lane, source, target) = (Viewpoint::Lane(WaveId(11), 5), AddressSpaceId(2), AddressSpaceId(6));
        assert_eq!(process.library().version(), Version { major: 0, minor, patch: 1 });
        assert_eq!(process.address_dependency(lane, source, 4), Ok(Dependency::Wave), "0.{minor}");
        let converted = Converted { address: 104, contiguous_bytes: 5 };
        assert_eq!(process.convert_address(lane, source, 100, target), Ok(converted), "0.{minor}");
        process.freeze().unwrap();
        assert_eq!(process.core_state(), Ok(b"core".to_vec()), "0.{minor}");
        assert_eq!(process.set_alu_exceptions_precision(Precision::Precise).is_ok(), minor >= 77);
    }
}

#[test]
fn a_register_without_a_dwarf_number_is_no_failure() {
    for minor in [75, 76] {
        let stand_in = StandIn::build(minor, None);
        let library = Library::load(Some(&stand_in.path)).unwrap();
        let number = |id| library.register(RegisterId(id)).map(|register| register.dwarf);
        assert_eq!([number(1), number(2)], [Ok(Some(3327)), Ok(None)], "0.{minor}");
    }
}

#[test]
fn a_kind_of_instruction_that_is_new_may_go_anywhere() {
    let stand_in = StandIn::build(83, None);
    let instruction = Library::load(Some(&stand_in.path)).unwrap().classify(ArchitectureId(1), 0, &[0; 4]);
    assert_eq!(instruction, Ok(Instruction { size: 4, kind: InstructionKind::Unknown }));
}

#[test]
fn an_old_release_is_refused() {
    assert_eq!(
        StandIn::build(71, None).refusal(),
        "No GPU debugging: LIBRARY is version 0.71.1, which is too old; use that of ROCm 6.2 or later."
    );
}

#[test]
fn a_new_release_is_refused_if_a_function_has_changed() {
    assert_eq!(
        StandIn::build(99, Some("wave_resume")).refusal(),
        "No GPU debugging: LIBRARY is version 0.99.1, whose amd_dbgapi_wave_resume this wavebreak does not \
         know; update wavebreak, or give an older library with --dbgapi PATH."
    );
}

#[test]
fn a_file_that_is_not_the_library_is_named() {
    let directory = tempfile::tempdir().unwrap();
    let [missing, text, other] = ["missing", "text.c", "other"].map(|name| directory.path().join(name));
    std::fs::write(&text, "int other;").unwrap();
    assert!(Command::new("cc").arg("-shared").arg(&text).arg("-o").arg(&other).status().unwrap().success());
    for (path, reason) in [(missing, "No such file"), (text, "too short"), (other, "is not AMD's")] {
        let message = refusal(&path);
        assert!(message.contains(path.to_str().unwrap()) && message.contains(reason), "{message}");
    }
}

#[test]
fn a_process_holds_one_library_at_a_time() {
    let stand_in = StandIn::build(77, None);
    let process = stand_in.attach(|| Ok(()));
    assert_eq!(Library::load(Some(&stand_in.path)).err(), Some(LoadError::InUse));
    drop(process);
    assert!(Library::load(Some(&stand_in.path)).is_ok());
}

#[test]
fn a_fatal_error_is_an_error_with_its_reason() {
    let stand_in = StandIn::build(77, None);
    let process = stand_in.attach(|| Ok(()));
    assert_eq!(process.stop_wave(WaveId(11)), Err(Error::Fatal("the queue is corrupt".into())));
    let warning = LogMessage { level: LogLevel::Warning, text: "a warning".into() };
    assert_eq!(process.library().take_log(), [warning]);
    assert_eq!(process.detach(), Ok(()));
}

#[test]
fn a_panic_in_the_client_waits_for_the_library_to_return() {
    let stand_in = StandIn::build(77, None);
    let process = stand_in.attach(|| panic!("in the client"));
    let panic = catch_unwind(AssertUnwindSafe(|| process.unfreeze())).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"in the client"));
    assert_eq!(process.detach(), Ok(()));
}

#[test]
fn the_client_cannot_call_back_into_the_library() {
    let stand_in = StandIn::build(77, None);
    let library = Rc::new(RefCell::new(None::<Library>));
    let seen_by_client = library.clone();
    let process = stand_in.attach(move || {
        assert_eq!(seen_by_client.take().unwrap().set_log_level(LogLevel::Info), Err(Error::Reentered));
        Err(Refused)
    });
    library.replace(Some(process.library().clone()));
    assert_eq!(process.unfreeze(), Err(Error::ClientCallback));
}
