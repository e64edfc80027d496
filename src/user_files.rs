//! Where the user's configuration and our remembered state are kept.

use std::env;
use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use wavebreak_engine::private_file;

/// `name` in `~/.config/wavebreak`.
pub fn config(name: &str) -> Option<PathBuf> {
    Some(base("XDG_CONFIG_HOME", ".config")?.join("wavebreak").join(name))
}

/// `name` in `~/.local/state/wavebreak`.
pub fn state(name: &str) -> Option<PathBuf> {
    Some(base("XDG_STATE_HOME", ".local/state")?.join("wavebreak").join(name))
}

/// Makes the file's directories too, for the user alone.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    make_directories_for(path)?;
    private_file::write(path, contents)
}

/// Likewise.
pub fn append(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    make_directories_for(path)?;
    private_file::append(path)?.write_all(contents.as_ref())
}

fn make_directories_for(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), |directory| DirBuilder::new().recursive(true).mode(0o700).create(directory))
}

fn base(variable: &str, under_home: &str) -> Option<PathBuf> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(variable).or_else(|| Some(absolute("HOME")?.join(under_home)))
}
