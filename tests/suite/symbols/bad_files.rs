//! Files that are no programs get one clear line, and damaged ones yield what they can.

use std::fs;

use tempfile::TempDir;
use wavebreak_symbols::Module;

use super::{open, survey};
use crate::support::program::Program;

/// Where a section's bytes lie in the file.
fn span(module: &Module, name: &str) -> Option<std::ops::Range<usize>> {
    let (_, bytes) = module.section(name)?;
    let start = module.bytes().element_offset(bytes.first()?)?;
    Some(start..start + bytes.len())
}

#[test]
fn what_is_no_program_is_refused_with_the_reason() {
    let directory = TempDir::new().unwrap();
    let program = fs::read(Program::build("gcc", "symbols.c", &["-g", "-O0"]).path).unwrap();
    let reason = |name: &str, contents: Option<&[u8]>| {
        let path = directory.path().join(name);
        contents.inspect(|contents| fs::write(&path, contents).unwrap());
        let message = format!("{:#}", Module::open(&path).unwrap_err());
        message.strip_prefix(&format!("{}: ", path.display())).unwrap().to_owned()
    };
    assert_eq!(reason("missing", None), "No such file or directory.");
    assert_eq!(reason(".", None), "is a directory, not a program.");
    assert_eq!(reason("empty", Some(b"")), "is empty, not a program.");
    assert_eq!(reason("text", Some(b"hello")), "not in executable format: it is not an ELF file.");
    assert!(
        reason("script", Some(b"#!/bin/sh\ntrue\n"))
            .ends_with("with --args /bin/sh SCRIPT, or what it starts with --follow-children.")
    );
    assert_eq!(reason("header", Some(&program[..20])), "is cut short within its ELF header.");
    assert_eq!(reason("cut", Some(&program[..5000])), "is cut short. Build or copy it again.");
}

#[test]
fn damage_is_reported_once_and_what_precedes_it_is_used() {
    let intact = open(&Program::build("clang++", "symbols.cpp", &["-g", "-O0"]));
    let mut bytes = intact.bytes().to_vec();
    let entries = span(&intact, ".debug_info").unwrap();
    bytes[entries.start + entries.len() / 2..entries.end].fill(0xff);
    let module = Module::from_bytes("damaged", bytes).unwrap();

    assert!(survey(&module).contains("Flags Some(16)"));
    assert_eq!(module.find_function("total", None)[0].source, intact.find_function("total", None)[0].source);
    let warnings = module.take_warnings();
    assert!(
        matches!(&warnings[..], [only] if only.starts_with("damaged: damaged debug information")),
        "{warnings:?}"
    );
    survey(&module);
    assert_eq!(module.take_warnings(), [""; 0]);
}

#[test]
fn a_damaged_table_of_addresses_is_reported_and_costs_no_line() {
    const VERSION: usize = 4;
    const UNIT_OFFSET: usize = 6;
    const FIRST_LENGTH: usize = 24;
    let intact = open(&Program::build("gcc", "symbols.c", &["-g", "-O0"]));
    let (table, main) = (span(&intact, ".debug_aranges").unwrap(), intact.main_line().unwrap());
    assert_eq!(intact.take_warnings(), [""; 0]);
    for (field, size) in [(VERSION, 2), (UNIT_OFFSET, 1), (FIRST_LENGTH, 8)] {
        let mut bytes = intact.bytes().to_vec();
        bytes[table.start + field..][..size].fill(0xff);
        let module = Module::from_bytes("damaged", bytes).unwrap();

        assert_eq!(module.main_line().as_ref(), Some(&main));
        let warnings = module.take_warnings();
        assert!(matches!(&warnings[..], [only] if only.contains("(.debug_aranges: ")), "{warnings:?}");
    }
}

#[test]
fn seeded_corruption_never_panics_or_hangs() {
    let rounds = std::env::var("WAVEBREAK_CORRUPTION_ROUNDS").map_or(250, |count| count.parse().unwrap());
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut random = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    for compiler in ["g++", "clang++"] {
        let intact = open(&Program::build(compiler, "symbols.cpp", &["-g", "-O2"]));
        let names = [
            "info",
            "info",
            "info",
            "abbrev",
            "line",
            "str",
            "str_offsets",
            "addr",
            "rnglists",
            "loclists",
            "aranges",
        ];
        let mut targets: Vec<_> =
            names.iter().filter_map(|name| span(&intact, &format!(".debug_{name}"))).collect();
        let size = intact.bytes().len();
        targets.extend([0..1024, size - 2500..size, span(&intact, ".symtab").unwrap()]);
        let (expected, mut changed) = (survey(&intact), 0);
        for _ in 0..rounds {
            let mut bytes = intact.bytes().to_vec();
            let target = &targets[random(targets.len())];
            for _ in 0..1 + random(24) {
                bytes[target.start + random(target.len())] =
                    [0, 0xff, random(256) as u8, random(8) as u8][random(4)];
            }
            changed += usize::from(
                Module::from_bytes("corrupt", bytes).map(|module| survey(&module)).ok().as_ref()
                    != Some(&expected),
            );
        }
        assert!(changed > rounds / 4, "only {changed} corruptions were noticed");
    }
}
