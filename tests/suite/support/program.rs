//! Builds the programs in `tests/programs` on demand, and keeps them between runs.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::process::{run, with_rocm};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

/// A built test program.
pub struct Program {
    pub path: PathBuf,
    /// The copy of the source that the debug information names.
    pub source: PathBuf,
}

impl Program {
    /// Builds `tests/programs/NAME` with `compiler`. Headers beside it can be included.
    pub fn build(compiler: &str, name: &str, flags: &[&str]) -> Program {
        let original = Path::new(SOURCES).join(name);
        let files = source_and_headers(original.parent().unwrap(), original.file_name().unwrap().as_ref());
        let mut hasher = DefaultHasher::new();
        (compiler, flags, &files).hash(&mut hasher);

        let stem = original.file_stem().unwrap();
        let directory = cache().join(format!("{}-{:016x}", stem.display(), hasher.finish()));
        let program =
            Program { path: directory.join(stem), source: directory.join(original.file_name().unwrap()) };
        fs::create_dir_all(&directory).unwrap();
        let lock = File::create(directory.join("lock")).unwrap();
        lock.lock().unwrap();
        if !program.path.exists() {
            for (name, text) in files {
                let copy = directory.join(name);
                fs::create_dir_all(copy.parent().unwrap()).unwrap();
                fs::write(copy, text).unwrap();
            }
            let mut command = with_rocm(compiler);
            command.current_dir(&directory).arg(program.source.file_name().unwrap());
            run(command.args(flags).args(["-o", "partial"])).success();
            fs::rename(directory.join("partial"), &program.path).unwrap();
        }
        program
    }

    /// Builds a HIP program with debug information, such as `hip("saxpy.hip", "gfx90a", "-O0")`.
    pub fn hip(name: &str, architecture: &str, optimisation: &str) -> Program {
        Program::build("hipcc", name, &[&format!("--offload-arch={architecture}"), "-g", optimisation])
    }

    /// The number of the line that ends in the comment `// @MARK` (in Fortran, `! @MARK`).
    #[track_caller]
    pub fn line(&self, mark: &str) -> usize {
        let text = fs::read_to_string(&self.source).unwrap();
        let index = text.lines().position(|line| line.ends_with(&format!(" @{mark}")));
        1 + index.unwrap_or_else(|| panic!("{} has no line marked @{mark}", self.source.display()))
    }
}

fn cache() -> PathBuf {
    std::env::var_os("WAVEBREAK_TEST_CACHE")
        .map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs"), PathBuf::from)
}

/// The file and, transitively, the headers that it includes in quotes, each by its path from `base`.
fn source_and_headers(base: &Path, name: &Path) -> Vec<(PathBuf, String)> {
    let path = base.join(name);
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let headers = text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
    let mut files: Vec<_> =
        headers.flat_map(|header| source_and_headers(base, &name.with_file_name(header))).collect();
    files.push((name.into(), text));
    files
}
