//! Where the user's configuration and our remembered state are kept.

use std::env;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// `name` in `~/.config/wavebreak`.
pub fn config(name: &str) -> Option<PathBuf> {
    Some(base("XDG_CONFIG_HOME", ".config")?.join("wavebreak").join(name))
}

/// `name` in `~/.local/state/wavebreak`.
pub fn state(name: &str) -> Option<PathBuf> {
    Some(base("XDG_STATE_HOME", ".local/state")?.join("wavebreak").join(name))
}

/// Opens a file for writing, creating it and its directories for the user alone.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    if let Some(directory) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    }
    options.create(true).write(true).mode(0o600).open(path)
}

fn base(variable: &str, under_home: &str) -> Option<PathBuf> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(variable).or_else(|| Some(absolute("HOME")?.join(under_home)))
}
