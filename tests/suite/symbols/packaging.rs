//! However debug information is packed or split, it gives the answers of the plain program.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;
use wavebreak_symbols::{DebugSearch, Module};

use super::{open, survey, tool};
use crate::support::program::Program;

fn plain(compiler: &str) -> Program {
    Program::build(compiler, "symbols.cpp", &["-g", "-O2"])
}

/// A directory with copies of the plain program, as `program`, and of its source.
fn scratch(compiler: &str) -> TempDir {
    let (directory, program) = (TempDir::new().unwrap(), plain(compiler));
    fs::copy(&program.path, directory.path().join("program")).unwrap();
    fs::copy(&program.source, directory.path().join("symbols.cpp")).unwrap();
    directory
}

#[track_caller]
fn check_module(compiler: &str, module: &Arc<Module>) {
    let expected = survey(&open(&plain(compiler)));
    assert!(expected.contains("int count true") && expected.contains("shapes::Diamond Some("), "{expected}");
    assert_eq!(survey(module), expected);
    assert_eq!(module.take_warnings(), [""; 0]);
}

#[track_caller]
fn check(compiler: &str, directory: &Path) {
    check_module(compiler, &Module::open(&directory.join("program")).unwrap());
}

/// The one warning about a program that has lost something.
#[track_caller]
fn warning(directory: &Path) -> String {
    let module = Module::open(&directory.join("program")).unwrap();
    assert!(survey(&module).contains("twice"));
    let mut warnings = module.take_warnings();
    survey(&module);
    assert_eq!((warnings.len(), module.take_warnings().len()), (1, 0), "{warnings:?}");
    warnings.remove(0)
}

#[test]
fn compressed_sections() {
    for scheme in ["zlib", "zlib-gnu", "zstd"] {
        let directory = scratch("g++");
        tool(directory.path(), "objcopy", &[&format!("--compress-debug-sections={scheme}"), "program"]);
        check("g++", directory.path());
    }
}

#[test]
fn type_units_and_64_bit_dwarf() {
    for (compiler, flags) in [
        ("g++", ["-gdwarf-4", "-fdebug-types-section"]),
        ("clang++", ["-gdwarf-5", "-fdebug-types-section"]),
        ("g++", ["-g", "-gdwarf64"]),
    ] {
        check_module(compiler, &open(&Program::build(compiler, "symbols.cpp", &[flags[0], flags[1], "-O2"])));
    }
}

#[test]
fn a_separate_file_by_debug_link() {
    let scratch = scratch("g++");
    let directory = scratch.path();
    tool(directory, "objcopy", &["--only-keep-debug", "program", "program.debug"]);
    tool(directory, "objcopy", &["--strip-all", "--add-gnu-debuglink=program.debug", "program"]);
    check("g++", directory);

    fs::copy(plain("clang++").path, directory.join("program.debug")).unwrap();
    let module = Module::open(&directory.join("program")).unwrap();
    assert!(!module.has_debug_info());
    assert!(module.take_warnings()[0].ends_with("program.debug is from another build, so it is not used."));
}

#[test]
fn a_separate_file_by_build_id() {
    let scratch = scratch("g++");
    let directory = scratch.path();
    let id: String =
        open(&plain("g++")).build_id().unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
    let store = format!("debug/.build-id/{}", &id[..2]);
    fs::create_dir_all(directory.join(&store)).unwrap();
    tool(directory, "objcopy", &["--only-keep-debug", "program", &format!("{store}/{}.debug", &id[2..])]);
    tool(directory, "objcopy", &["--strip-all", "program"]);
    let search = DebugSearch { directories: vec![directory.join("debug")], servers: None };
    check_module("g++", &Module::open_with(&directory.join("program"), search).unwrap());
}

#[test]
fn split_dwarf_in_objects_and_in_a_package() {
    for (compiler, version) in [("g++", "-gdwarf-4"), ("g++", "-gdwarf-5"), ("clang++", "-gdwarf-5")] {
        println!("{compiler} {version}");
        let scratch = scratch(compiler);
        let directory = scratch.path();
        tool(directory, compiler, &[version, "-O2", "-gsplit-dwarf", "-c", "symbols.cpp"]);
        tool(directory, compiler, &["symbols.o", "-o", "program"]);
        check(compiler, directory);

        tool(directory, "llvm-dwp-21", &["symbols.dwo", "-o", "program.dwp"]);
        fs::remove_file(directory.join("symbols.dwo")).unwrap();
        check(compiler, directory);

        fs::remove_file(directory.join("program.dwp")).unwrap();
        assert!(
            warning(directory).ends_with("symbols.dwo is missing, so its code has lines but no variables.")
        );
    }
}

#[test]
fn what_dwz_moved_to_a_shared_file() {
    let scratch = scratch("g++");
    let directory = scratch.path();
    fs::copy(directory.join("program"), directory.join("twin")).unwrap();
    tool(directory, "dwz", &["-m", "shared.debug", "program", "twin"]);
    check("g++", directory);

    fs::remove_file(directory.join("shared.debug")).unwrap();
    assert!(warning(directory).ends_with("shared.debug, which is missing."));
}

/// Link-time optimisation leaves a function's name in one unit and its code in another.
#[test]
fn a_name_is_found_with_and_without_the_index() {
    for (compiler, flag) in
        [("g++", "-g"), ("clang++", "-g"), ("g++", "-flto"), ("g++", "-fno-merge-debug-strings")]
    {
        let flags = if flag == "-g" { vec!["-g", "-O2"] } else { vec!["-g", "-O2", flag] };
        let program = Program::build(compiler, "symbols.cpp", &flags);
        let indexed = open(&program);
        while indexed.index_next_unit() {}
        assert_eq!(indexed.index_progress(), 1.0);
        for name in ["clamp", "at", "total", "Diamond::sides"] {
            let found = open(&program).find_function(name, Some("symbols.cpp"));
            assert!(!found.is_empty(), "{name} from {compiler} {flag}");
            assert_eq!(found, indexed.find_function(name, Some("symbols.cpp")));
        }
    }
}
