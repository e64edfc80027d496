//! Makes every file that holds a program's memory or the user's history: for its owner alone, and never by halves.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::{AccessFlags, access, linkat};

const OWNER_ONLY: u32 = 0o600;
const UNFINISHED_PREFIX: &str = ".partial-";

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace(path, |mut file| file.write_all(contents.as_ref()))
}

/// The file appears once `fill` has succeeded. Until then, and whatever ends us, one that was there stays whole.
pub fn replace<T, E: From<io::Error>>(path: &Path, fill: impl FnOnce(&File) -> Result<T, E>) -> Result<T, E> {
    let Some((directory, target)) = replaceable(path)? else {
        let file = append(path)?;
        if is_ordinary(path) {
            file.set_len(0)?;
        }
        return fill(&file);
    };
    let fill_and_sync =
        |file: &File| fill(file).and_then(|outcome| Ok(file.sync_data().map(|()| outcome)?));
    let mut names = tempfile::Builder::new();
    names.prefix(UNFINISHED_PREFIX);
    let nameless =
        File::options().write(true).mode(OWNER_ONLY).custom_flags(libc::O_TMPFILE).open(&directory);
    let (outcome, finished) = match nameless {
        Ok(file) => {
            (fill_and_sync(&file)?, names.make_in(&directory, |name| link(&file, name))?.into_temp_path())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(error.into()),
        // NFS has no files without a name.
        Err(_) => {
            let named = names.tempfile_in(&directory)?;
            (fill_and_sync(named.as_file())?, named.into_temp_path())
        }
    };
    finished.persist(target).map_err(|failure| failure.error)?;
    Ok(outcome)
}

/// For a file that grows by whole lines.
pub fn append(path: &Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).mode(OWNER_ONLY).open(path)?;
    if is_ordinary(path) {
        // If it is another user's, it is theirs to share.
        let _ = file.set_permissions(Permissions::from_mode(OWNER_ONLY));
    }
    Ok(file)
}

/// The directory and the file that `path` leads to, unless that can only be written where it is.
fn replaceable(path: &Path) -> io::Result<Option<(PathBuf, PathBuf)>> {
    let may_write = |path: &Path| access(path, AccessFlags::W_OK).is_ok();
    let target = match path.symlink_metadata() {
        Err(_) => path::absolute(path)?,
        Ok(_) if is_ordinary(path) && may_write(path) => path.canonicalize()?,
        Ok(_) => return Ok(None),
    };
    Ok(target
        .parent()
        .filter(|directory| may_write(directory))
        .map(|directory| (directory.into(), target.clone())))
}

/// Not a device or a pipe, nor a name such as `/dev/stdout` for something that is open already.
fn is_ordinary(path: &Path) -> bool {
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it));
    path.is_file() && !is_descriptor
}

fn link(file: &File, name: &Path) -> io::Result<()> {
    let open_file = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(AT_FDCWD, open_file.as_str(), AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)?)
}
