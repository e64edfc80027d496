//! Finds, checks and starts the library, and lets one call into it at a time.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::abi::callbacks::{self, Attachment, CALLBACKS};
use crate::abi::{Functions, SharedObject, Status, crash};
use crate::{ArchitectureId, Error, LoadError, LogLevel, RegisterId, Result, Version};

const FILE_NAME: &str = "librocm-dbgapi.so.0";
const USUAL_ROCM: &str = "/opt/rocm";
const SYSTEM_DIRECTORIES: [&str; 3] = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];

/// AMD's debug library. A process can hold one at a time; clones share it, and the last one to be
/// dropped shuts it down.
#[derive(Clone)]
pub struct Library(Rc<Started>);

struct Started {
    functions: Functions,
    path: PathBuf,
    version: Version,
    in_call: Cell<bool>,
    failure: Cell<Option<Error>>,
    /// A failed attach or detach can leave the library holding one, so none is freed early.
    attachments: RefCell<Vec<Rc<Attachment>>>,
    registers_by_dwarf_number: RefCell<RegisterTables>,
    _claim: Claim,
}

type RegisterTables = HashMap<ArchitectureId, Vec<Option<RegisterId>>>;

impl Library {
    /// Loads the file at `path`, or else searches `ROCM_PATH`, /opt/rocm and the loader's own path.
    pub fn load(path: Option<&Path>) -> Result<Library, LoadError> {
        let (path, object) = open(path)?;
        let Some(version) = object.version() else { return Err(LoadError::OtherLibrary { path }) };
        if (version.major, version.minor) < (0, Version::OLDEST_MINOR) {
            return Err(LoadError::TooOld { path, version });
        }
        let functions = match Functions::find(&object) {
            Ok(functions) => functions,
            Err(function) => return Err(LoadError::Changed { path, version, function }),
        };

        let _claim = Claim::take().ok_or(LoadError::InUse)?;
        if let Err(error) = enter(|| (functions.initialize)(&CALLBACKS)) {
            return Err(LoadError::DidNotStart { path, error });
        }
        (functions.set_log_level)(LogLevel::Warning);
        let (in_call, failure, attachments, registers_by_dwarf_number) = Default::default();
        Ok(Library(Rc::new(Started {
            functions,
            path,
            version,
            in_call,
            failure,
            attachments,
            registers_by_dwarf_number,
            _claim,
        })))
    }

    /// A quick guess at whether the search would find a file, made without loading anything.
    pub fn seems_installed() -> bool {
        let chosen = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let mut directories = std::env::split_paths(&chosen).chain(SYSTEM_DIRECTORIES.map(PathBuf::from));
        installed().is_some() || directories.any(|directory| directory.join(FILE_NAME).exists())
    }

    pub fn version(&self) -> Version {
        self.0.version
    }

    /// A bare file name if the loader's own search found it.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Only to see which exist: calls go through [`Library::call`].
    pub(crate) fn functions(&self) -> &Functions {
        &self.0.functions
    }

    pub(crate) fn registers_by_dwarf_number(&self) -> &RefCell<RegisterTables> {
        &self.0.registers_by_dwarf_number
    }

    pub(crate) fn call(&self, call: impl FnOnce(&Functions) -> Status) -> Result<()> {
        if self.0.in_call.replace(true) {
            return Err(Error::Reentered);
        }
        let outcome = enter(|| call(&self.0.functions));
        self.0.in_call.set(false);
        callbacks::resume_panic();
        outcome.inspect_err(|error| {
            if matches!(error, Error::Fatal(_)) {
                self.0.failure.set(self.take_failure().or_else(|| Some(error.clone())));
            }
        })
    }

    /// The first [`Error::Fatal`] since this was last asked, or since a process was attached or detached.
    pub fn take_failure(&self) -> Option<Error> {
        self.0.failure.take()
    }

    /// The pointer stays valid until the library has shut down.
    pub(crate) fn keep(&self, attachment: Attachment) -> *const Attachment {
        let attachment = Rc::new(attachment);
        let pointer = Rc::as_ptr(&attachment);
        self.0.attachments.borrow_mut().push(attachment);
        pointer
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        // Nobody is left to tell.
        let _ = enter(|| (self.functions.finalize)());
    }
}

/// A crash counts as a fatal status.
fn enter(call: impl FnOnce() -> Status) -> Result<()> {
    Error::check(crash::survive(call).map_err(|signal| Error::Fatal(format!("it crashed with {signal}")))?)
}

fn open(chosen: Option<&Path>) -> Result<(PathBuf, SharedObject), LoadError> {
    // Without a slash the loader would search for the name, and not take the file that is meant.
    let chosen = chosen.map(|path| std::path::absolute(path).unwrap_or_else(|_| path.into()));
    let path = chosen.or_else(installed).unwrap_or_else(|| FILE_NAME.into());
    match SharedObject::open(&path) {
        Ok(object) => Ok((path, object)),
        // A file that was found, but cannot be loaded, is named by its whole path.
        Err(reason) if reason.starts_with(FILE_NAME) => Err(LoadError::NotFound),
        Err(reason) => Err(LoadError::Unloadable { reason }),
    }
}

/// As for `with-rocm`, an empty `ROCM_PATH` says to use no installed ROCm.
fn installed() -> Option<PathBuf> {
    let chosen = std::env::var_os("ROCM_PATH");
    if chosen.as_ref().is_some_and(|root| root.is_empty()) {
        return None;
    }
    let roots = chosen.map(PathBuf::from).into_iter().chain([USUAL_ROCM.into()]);
    roots.map(|root| root.join("lib").join(FILE_NAME)).find(|path| path.exists())
}

/// The right to the library's global state.
struct Claim;

static CLAIMED: AtomicBool = AtomicBool::new(false);

impl Claim {
    fn take() -> Option<Claim> {
        if CLAIMED.swap(true, Ordering::Acquire) { None } else { Some(Claim) }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.store(false, Ordering::Release);
    }
}
