//! Tells when a HIP program holds no code for the simulated architecture.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::{Object, ObjectSection, ReadCache};
use wavebreak_isa::Architecture;

const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// Holds the table of contents of a bundle for dozens of architectures.
const HEADER_BYTES: u64 = 4096;

/// What to tell the user, if `program` was built only for other architectures.
pub fn mismatch(program: &Path, simulated: Architecture) -> Option<String> {
    let targets = targets(program)?;
    let might_run = |target: &String| target == simulated.name() || !is_specific(target);
    if targets.is_empty() || targets.iter().any(might_run) {
        return None;
    }
    let rebuild = format!("build it with --offload-arch={simulated}");
    let way_out = match targets.iter().find_map(|target| target.parse::<Architecture>().ok()) {
        Some(built) => format!("use `sim --arch {built}` or --sim={built}, or {rebuild}"),
        None => rebuild,
    };
    Some(format!(
        "this program is built for {}, but the simulated GPU is a {simulated}; {way_out}",
        targets.join(", ")
    ))
}

/// Generic targets and SPIR-V serve several architectures.
fn is_specific(target: &str) -> bool {
    target.strip_prefix("gfx").is_some_and(|version| version.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

fn targets(program: &Path) -> Option<Vec<String>> {
    let file = File::open(program).ok()?;
    let cache = ReadCache::new(&file);
    let (offset, size) = object::File::parse(&cache).ok()?.section_by_name(".hip_fatbin")?.file_range()?;
    let mut header = vec![0; size.min(HEADER_BYTES) as usize];
    file.read_exact_at(&mut header, offset).ok()?;

    let mut rest = header.strip_prefix(BUNDLE_MAGIC)?;
    let mut targets = Vec::new();
    for _ in 0..take_number(&mut rest)? {
        let [_offset, _size, length] = [(); 3].map(|()| take_number(&mut rest));
        let name = str::from_utf8(rest.split_off(..length?)?).ok()?;
        if let Some((_, target)) = name.split_once("amdhsa--") {
            targets.extend(target.split(':').next().map(String::from));
        }
    }
    Some(targets)
}

fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    Some(usize::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
}
