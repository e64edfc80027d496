//! What comes back in the next run on the same program.
//!
//! These types are the file's format, apart from the engine's so that those can change. New fields
//! need a default; any other change needs a new [`VERSION`] that still reads the old ones.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wavebreak_api::{BreakpointSpec, PlaceSpec, Trigger};

use crate::user_files;

const VERSION: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedState {
    pub breakpoints: Vec<SavedBreakpoint>,
    pub watches: Vec<String>,
    pub history: Vec<String>,
    pub layout: Option<SavedLayout>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedLayout {
    pub name: String,
    /// In the syntax of `tui new-layout`, if it is not simply the built-in one.
    pub panes: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedBreakpoint {
    file: Option<String>,
    line: Option<u32>,
    function: Option<String>,
    disabled: bool,
    condition: Option<String>,
    commands: Vec<String>,
}

impl SavedBreakpoint {
    /// Only what will mean the same in another run: no address, no thread, nothing temporary.
    pub fn of(spec: &BreakpointSpec) -> Option<SavedBreakpoint> {
        let (file, line, function) = match &spec.trigger {
            Trigger::At(PlaceSpec::Line { file, line }) => (Some(file.clone()), Some(*line), None),
            Trigger::At(PlaceSpec::Function { name, file }) => (file.clone(), None, Some(name.clone())),
            _ => return None,
        };
        let (condition, commands) = (spec.condition.clone(), spec.commands.clone());
        let saved = SavedBreakpoint { file, line, function, disabled: !spec.enabled, condition, commands };
        (saved.spec().as_ref() == Some(&BreakpointSpec { ignore_count: 0, ..spec.clone() })).then_some(saved)
    }

    pub fn spec(&self) -> Option<BreakpointSpec> {
        let place = match self.function.clone() {
            Some(name) => PlaceSpec::Function { name, file: self.file.clone() },
            None => PlaceSpec::Line { file: self.file.clone()?, line: self.line? },
        };
        Some(BreakpointSpec {
            enabled: !self.disabled,
            condition: self.condition.clone(),
            commands: self.commands.clone(),
            ..BreakpointSpec::new(Trigger::At(place))
        })
    }
}

#[derive(Serialize)]
struct Contents<'a> {
    version: u64,
    program: String,
    #[serde(flatten)]
    state: &'a SavedState,
}

#[derive(Clone)]
pub struct StateFile {
    program: PathBuf,
    path: PathBuf,
}

impl StateFile {
    pub fn of(program: &Path) -> Option<StateFile> {
        let program = fs::canonicalize(program).ok()?;
        let stem: String = program.file_name()?.to_string_lossy().chars().take(40).collect();
        let name = format!("{stem}-{:016x}.json", stable_hash(program.as_os_str().as_bytes()));
        Some(StateFile { program, path: user_files::state("programs")?.join(name) })
    }

    /// A file that cannot be used is an error, and must then be left as it is.
    pub fn read(&self) -> Result<SavedState> {
        let state = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(SavedState::default()),
            bytes => bytes.map_err(Into::into).and_then(|bytes| parse(&bytes)),
        };
        state.with_context(|| {
            format!("Nothing is restored or saved until {} is mended or deleted", self.path.display())
        })
    }

    pub fn write(&self, state: &SavedState) -> Result<()> {
        let contents = Contents { version: VERSION, program: self.program.display().to_string(), state };
        user_files::write(&self.path, serde_json::to_vec_pretty(&contents)?)
            .with_context(|| format!("Cannot save breakpoints and history in {}", self.path.display()))
    }
}

fn parse(bytes: &[u8]) -> Result<SavedState> {
    let contents: serde_json::Value =
        serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))?;
    let version = contents["version"].as_u64().context("it has no version")?;
    ensure!(version <= VERSION, "a newer wavebreak wrote it, in format {version}");
    Ok(serde_json::from_value(contents)?)
}

/// FNV-1a: the standard library's hash may change between releases.
fn stable_hash(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
