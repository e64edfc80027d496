//! The headers and notes of a core file.

use std::io::Write;

use tempfile::NamedTempFile;
use wavebreak_api::Settings;
use wavebreak_engine::Core;

pub fn core_notes(input: &[u8]) -> bool {
    let mut file = NamedTempFile::new_in("/dev/shm").or_else(|_| NamedTempFile::new()).unwrap();
    file.write_all(input).unwrap();
    // The names in its notes then lead to no file of this machine.
    let settings = Settings { sysroot: Some(file.path().into()), ..Settings::default() };
    let Ok(core) = Core::open(&[file.path().into()], None, &settings) else { return false };
    let _ = (core.program(), core.notes.to_segment());
    for mapping in core.mappings() {
        let _ = (core.may_be_elf(&mapping), core.holds(mapping.range.clone()));
        for address in [mapping.range.start, mapping.range.end.wrapping_sub(1)] {
            let mut bytes = [0; 16];
            assert!(core.read(address, &mut bytes) <= bytes.len());
        }
    }
    true
}
