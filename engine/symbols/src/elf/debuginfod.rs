//! Fetches debug information with `debuginfod-find`, from servers that the user has named.

use std::process::{Command, Stdio};

use super::Elf;
use super::separate::{hexadecimal, open_for};
use crate::bytes;
use crate::warnings::Trouble;

const CLIENT: &str = "debuginfod-find";

/// The file with this build id, from the client's cache or else one of `servers`. May take minutes.
pub(crate) fn fetch(module: &Elf, build_id: &[u8], servers: &str) -> Option<Elf> {
    let mut client = Command::new(CLIENT);
    client.args(["debuginfo", &hexadecimal(build_id)]).env("DEBUGINFOD_URLS", servers);
    let Ok(output) = client.stdin(Stdio::null()).stderr(Stdio::null()).output() else {
        let message = format_args!("cannot fetch debug information: {CLIENT} is not installed.");
        module.warnings.report(Trouble::MissingFile, message);
        return None;
    };
    open_for(module, bytes::path(output.stdout.trim_ascii_end()))
        .filter(|file| file.build_id() == Some(build_id))
}
