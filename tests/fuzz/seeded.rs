//! Each fuzz target on its seeds, and on the same few mutations of them in every run.

#[path = "src/parsers/mod.rs"]
mod parsers;

use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use fastrand::Rng;

const MUTATIONS: usize = 400;
const AWKWARD: [&[u8]; 6] = [&[0; 8], &[0xff; 8], b"\x7f", "é".as_bytes(), b"-1", b"18446744073709551615"];

static SEEDS: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("seeds");
    let _ = fs::remove_dir_all(&directory);
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzz/seeds"));
    let made = script.arg(env!("CARGO_BIN_EXE_wavebreak")).arg(&directory).arg("gfx90a").output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    parsers::keep_programs_in(&directory.join("programs"));
    parsers::write_link_seeds(&directory).unwrap();
    directory
});

fn seeds_of(target: &str) -> Vec<Vec<u8>> {
    let files = fs::read_dir(SEEDS.join(target)).unwrap();
    let mut seeds: Vec<_> = files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    seeds.sort();
    seeds
}

fn mutation(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut input = random.choice(seeds).unwrap().clone();
    for _ in 0..random.usize(1..4) {
        let other = random.choice(seeds).unwrap();
        let piece = match random.u8(..3) {
            0 => vec![random.u8(..)],
            1 => random.choice(AWKWARD).unwrap().to_vec(),
            _ => other.iter().copied().skip(random.usize(..other.len())).take(random.usize(..12)).collect(),
        };
        let start = random.usize(..=input.len());
        let replaced = random.choice([0, piece.len(), piece.len(), piece.len(), input.len()]).unwrap();
        input.splice(start..input.len().min(start + replaced), piece);
    }
    input
}

fn check(target: &str, parser: fn(&[u8]) -> bool) {
    let parse = |input: &[u8]| {
        catch_unwind(|| parser(input)).unwrap_or_else(|_| panic!("b\"{}\"", input.escape_ascii()))
    };
    let (seeds, mut random) = (seeds_of(target), Rng::with_seed(1));
    let understood = seeds.iter().filter(|seed| parse(seed)).count();
    assert!(understood * 4 > seeds.len(), "only {understood} of {} seeds are understood", seeds.len());
    for _ in 0..MUTATIONS {
        parse(&mutation(&seeds, &mut random));
    }
}

macro_rules! targets {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            check(stringify!($target), parsers::$target);
        }
    )*};
}

targets!(
    bundles,
    call_frames,
    commands,
    core_notes,
    dap,
    dwarf_expressions,
    expressions,
    instructions,
    link,
    metadata,
    mi
);

#[test]
fn a_fuzzed_command_runs_no_program_and_writes_no_file() {
    let file = SEEDS.join("written");
    assert!(parsers::commands(b"0pipe print 1 | cat\nprint 1"));
    for command in ["shell touch", "pipe print 1 | tee", "dump value", "gcore", "set logging file"] {
        let last = if command == "dump value" { " 1" } else { "\nset logging enabled on" };
        parsers::commands(format!("0{command} {}{last}", file.display()).as_bytes());
        assert!(!file.exists(), "{command}");
    }
}
