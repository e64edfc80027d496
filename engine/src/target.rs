//! Where the state of a process comes from: the process itself, or its core files.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use wavebreak_api::{Mapping, ProcessDetails};

use crate::core_file::Core;
use crate::host::live::Live;

pub enum Target {
    Live(Live),
    Core(Box<Core>),
}

impl Target {
    /// For whatever would run the program or change it.
    pub fn live(&self) -> Result<&Live> {
        match self {
            Target::Live(live) => Ok(live),
            Target::Core(_) => {
                bail!("A core file cannot be run or changed; \"run\" starts the program anew.")
            }
        }
    }

    pub fn core(&self) -> Option<&Core> {
        if let Target::Core(core) = self { Some(core) } else { None }
    }

    /// Reads some of the bytes, and none only if the first cannot be read.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        match self {
            Target::Live(live) => live.read(address, bytes),
            Target::Core(core) => core.read(address, bytes),
        }
    }

    pub fn mappings(&self) -> Vec<Mapping> {
        match self {
            Target::Live(live) => live.mappings(),
            Target::Core(core) => core.mappings(),
        }
    }

    pub fn mapping_at(&self, address: u64) -> Option<Mapping> {
        self.mappings().into_iter().find(|mapping| mapping.range.contains(&address))
    }

    pub fn program(&self) -> PathBuf {
        match self {
            Target::Live(live) => live.program(),
            Target::Core(core) => core.program().unwrap_or_default(),
        }
    }

    pub fn details(&self) -> ProcessDetails {
        let (command_line, directory) = match self {
            Target::Live(live) => (live.command_line(), live.directory()),
            Target::Core(core) => (core.notes.command_line.clone(), PathBuf::new()),
        };
        ProcessDetails { command_line, directory, program: self.program(), mappings: self.mappings() }
    }

    /// Where the very file can be read that the process loaded as `name`, and has at `address`.
    pub fn locate(&self, name: &Path, address: Option<u64>) -> Result<PathBuf> {
        match self {
            Target::Live(live) => live.locate(name, address),
            Target::Core(core) => core.locate(name),
        }
    }
}
