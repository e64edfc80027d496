//! The user's configuration and our remembered state: where they are kept, and reading and writing them.

use std::env;
use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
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

/// One byte more than `most` comes back from a file that is too long.
pub fn read_up_to(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// If the bytes begin with its byte-order mark, which is kept.
pub fn from_utf16(bytes: &[u8]) -> Option<String> {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return None,
    };
    Some(String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()))
}
