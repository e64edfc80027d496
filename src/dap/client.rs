//! What the editor has said of itself, and its way of writing lines, columns and paths.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde::Deserialize;
use serde_json::Value as Json;

const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Client {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    path_format: Option<String>,
    supports_memory_references: Option<bool>,
    supports_variable_type: Option<bool>,
    pub supports_invalidated_event: bool,
    pub supports_memory_event: bool,
    pub supports_progress_reporting: bool,
    /// All of it, for an adapter that takes over.
    #[serde(skip)]
    pub introduction: Json,
}

impl Client {
    pub fn first_column(&self) -> usize {
        self.columns_start_at1.unwrap_or(true).into()
    }

    pub fn its_line(&self, line: u32) -> u32 {
        line.saturating_sub((self.lines_start_at1 == Some(false)).into())
    }

    pub fn our_line(&self, line: u32) -> u32 {
        line.saturating_add((self.lines_start_at1 == Some(false)).into())
    }

    pub fn its_path(&self, path: &Path) -> String {
        match self.has_uris() && path.is_absolute() {
            true => format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED_IN_URI)),
            false => path.to_string_lossy().into(),
        }
    }

    pub fn our_path(&self, path: &str) -> Result<PathBuf> {
        if !self.has_uris() {
            return Ok(path.into());
        }
        let local = path.strip_prefix("file://").map(|rest| rest.strip_prefix("localhost").unwrap_or(rest));
        let local = local.filter(|local| local.starts_with('/'));
        let local = local.with_context(|| format!("\"{path}\" is not the URI of a file on this machine."))?;
        Ok(OsString::from_vec(percent_decode_str(local).collect()).into())
    }

    /// Scripts read these two without announcing it, so only a refusal withholds them.
    pub fn takes_types(&self) -> bool {
        self.supports_variable_type != Some(false)
    }

    pub fn takes_memory_references(&self) -> bool {
        self.supports_memory_references != Some(false)
    }

    fn has_uris(&self) -> bool {
        self.path_format.as_deref() == Some("uri")
    }
}
