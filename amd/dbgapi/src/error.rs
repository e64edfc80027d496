//! Why the library could not be loaded, and why a call into it failed.

use std::path::PathBuf;

use crate::Version;
use crate::abi::Status;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One line that says why there is no GPU debugging, and the way out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error(
        "No GPU debugging: AMD's librocm-dbgapi was not found; set ROCM_PATH, give --dbgapi PATH, \
         or run under `wavebreak with-rocm`."
    )]
    NotFound,
    #[error("No GPU debugging: {reason}; give a working librocm-dbgapi with --dbgapi PATH.")]
    Unloadable { reason: String },
    #[error("No GPU debugging: {path} is not AMD's debug library; give librocm-dbgapi with --dbgapi PATH.")]
    OtherLibrary { path: PathBuf },
    #[error(
        "No GPU debugging: {path} is version {version}, which is too old; use that of ROCm 6.2 or later."
    )]
    TooOld { path: PathBuf, version: Version },
    #[error(
        "No GPU debugging: {path} is version {version}, whose {function} this wavebreak does not know; \
         update wavebreak, or give an older library with --dbgapi PATH."
    )]
    Changed { path: PathBuf, version: Version, function: &'static str },
    #[error("No GPU debugging: {path} did not start ({error}); give another with --dbgapi PATH.")]
    DidNotStart { path: PathBuf, error: Error },
    #[error("No GPU debugging: AMD's debug library serves one debugger in a process; start another process.")]
    InUse,
}

macro_rules! errors {
    ($($name:ident = $status:literal, $message:literal;)*) => {
        /// A failed call. Most variants are the library's own status codes.
        #[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
        pub enum Error {
            /// The library has lost track of the GPU; detaching is all that is left to try.
            #[error("AMD's debug library failed: {0}")]
            Fatal(String),
            #[error("AMD's debug library reported an error")]
            Unspecified,
            #[error("AMD's debug library gave {value} as a {of}, which this wavebreak does not know")]
            UnknownValue { of: &'static str, value: i64 },
            #[error("AMD's debug library was called from one of its own callbacks")]
            Reentered,
            #[error(
                "AMD's debug library before 0.81 cannot watch memory beside a GPU that it does not know; \
                 give a newer one with --dbgapi PATH"
            )]
            UnknownAgent,
            $(#[error($message)] $name,)*
        }

        impl Error {
            pub(crate) fn check(status: Status) -> Result<()> {
                Err(match status {
                    Status::SUCCESS => return Ok(()),
                    Status::ERROR => Error::Unspecified,
                    Status::FATAL => Error::Fatal(crate::log::take_fatal_reason()),
                    $(Status($status) => Error::$name,)*
                    Status(value) => Error::UnknownValue { of: "status", value: value.into() },
                })
            }
        }

        constants!(Error, "STATUS_ERROR", $($name = $status),*);
    };
}

errors! {
    NotImplemented = -3, "this version of AMD's debug library cannot do that";
    NotAvailable = -4, "that information is not available";
    NotSupported = -5, "this GPU does not support that";
    InvalidArgument = -6, "AMD's debug library refused an argument";
    InvalidArgumentCompatibility = -7, "AMD's debug library refused a combination of arguments";
    AlreadyInitialized = -8, "AMD's debug library is already in use";
    NotInitialized = -9, "AMD's debug library has shut down";
    Restriction = -10, "the GPU's driver, firmware or runtime does not allow it";
    AlreadyAttached = -11, "the process's GPU is already being debugged";
    InvalidArchitectureId = -12, "there is no such GPU architecture";
    IllegalInstruction = -13, "the bytes are not an instruction";
    InvalidCodeObjectId = -14, "the code object has been unloaded";
    InvalidElfAmdgpuMachine = -15, "AMD's debug library does not know this GPU architecture";
    InvalidProcessId = -16, "the process is not attached";
    ProcessExited = -17, "the process has exited";
    InvalidAgentId = -18, "the agent is gone";
    InvalidQueueId = -19, "the queue is gone";
    InvalidDispatchId = -20, "the dispatch has ended";
    InvalidWaveId = -21, "the wave has ended";
    WaveNotStopped = -22, "the wave is running";
    WaveStopped = -23, "the wave is already stopped";
    WaveOutstandingStop = -24, "the wave is already being stopped";
    WaveNotResumable = -25, "the wave cannot be resumed yet";
    InvalidDisplacedSteppingId = -26, "there is no such displaced step";
    DisplacedSteppingBufferNotAvailable = -27, "every buffer for displaced steps is in use";
    DisplacedSteppingActive = -28, "the wave is in a displaced step";
    ResumeDisplacedStepping = -29, "a wave in a displaced step can only be stepped";
    InvalidWatchpointId = -30, "there is no such GPU watchpoint";
    NoWatchpointAvailable = -31, "all of the GPU's watchpoints are in use";
    InvalidRegisterClassId = -32, "there is no such register class";
    InvalidRegisterId = -33, "there is no such register";
    InvalidLaneId = -34, "the wave has no such lane";
    InvalidAddressClassId = -35, "there is no such address class";
    InvalidAddressSpaceId = -36, "there is no such address space";
    MemoryAccess = -37, "the memory cannot be accessed";
    InvalidAddressSpaceConversion = -38, "the address has no counterpart in that address space";
    InvalidEventId = -39, "there is no such event";
    InvalidBreakpointId = -40, "AMD's debug library has no such breakpoint";
    ClientCallback = -41, "AMD's debug library could not reach the process";
    InvalidClientProcessId = -42, "there is no such process";
    SymbolNotFound = -43, "there is no such symbol";
    RegisterNotAvailable = -44, "the wave does not have that register";
    InvalidWorkgroupId = -45, "the work-group has ended";
    IncompatibleProcessState = -46, "the process is not in a state that allows that";
    ProcessFrozen = -47, "the process's GPU is frozen";
    ProcessAlreadyFrozen = -48, "the process's GPU is already frozen";
    ProcessNotFrozen = -49, "the process's GPU is not frozen";
    MemoryUnavailable = -50, "the memory exists, but cannot be reached now";
}

/// Turns the one error that means "there is none" into `None`.
pub(crate) fn none_if<T>(absent: Error, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error == absent => Ok(None),
        other => other.map(Some),
    }
}
