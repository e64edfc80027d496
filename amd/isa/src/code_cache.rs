//! Decoded instructions, by address.

/// Serves one address space on one architecture, and one thread at a time.
#[derive(Default)]
pub struct CodeCache {}

impl CodeCache {
    /// Forgets everything. Call it whenever code may have changed: a load, an unload, a debugger's resume.
    pub fn flush(&mut self) {}
}
