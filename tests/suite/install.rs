//! What would break `cargo install --git`. `tests/install` tries the routes themselves, which takes minutes.

use std::fs;
use std::path::{Path, PathBuf};

/// cargo searches the whole repository, but for `target` and hidden directories.
fn packages_with_binaries(directory: &Path) -> Vec<PathBuf> {
    let is_searched = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        path.is_dir() && !name.starts_with('.') && name != "target"
    };
    let has_binaries = fs::read_to_string(directory.join("Cargo.toml")).is_ok_and(|manifest| {
        manifest.contains("[[bin]]")
            || ["src/main.rs", "src/bin"].iter().any(|it| directory.join(it).exists())
    });
    let below = directory.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(is_searched);
    below
        .flat_map(|path| packages_with_binaries(&path))
        .chain(has_binaries.then(|| directory.into()))
        .collect()
}

#[test]
fn cargo_finds_only_one_package_to_install() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(packages_with_binaries(root), [root], "put the other's Cargo.toml in a hidden directory");
}
