//! Addresses, lines and inlined calls, against gdb and llvm-symbolizer.

use std::collections::BTreeSet;
use std::fs;

use wavebreak_symbols::{CodeMatch, FileAddress, Module};

use super::{open, tool};
use crate::support::program::Program;

const FUNCTIONS: [&str; 4] = ["main", "twice", "total", "clamp"];
const CPP_FUNCTIONS: [&str; 6] =
    ["at", "Row<int, 2>::at", "twice(double)", "shapes::Diamond::sides", "sides", "Diamond::Diamond"];

/// The addresses of gdb's breakpoint for each place.
fn gdb_breakpoints(program: &Program, places: &[String]) -> Vec<BTreeSet<u64>> {
    let commands = places.iter().flat_map(|place| {
        [format!("break {place}"), "info breakpoints".into(), "delete".into(), "echo @@\\n".into()]
    });
    let mut arguments = vec!["-nx".to_owned(), "--batch".to_owned(), program.path.display().to_string()];
    arguments.extend(commands.flat_map(|command| ["-ex".to_owned(), command]));
    let output = tool(
        program.path.parent().unwrap(),
        "gdb",
        &arguments.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    let addresses = |table: &str| {
        table
            .split_whitespace()
            .filter(|word| word.len() == 18)
            .filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok())
            .collect()
    };
    output.split("@@\n").take(places.len()).map(addresses).collect()
}

fn check_breakpoints(compiler: &str, source: &str, flags: &[&str]) {
    let program = Program::build(compiler, source, flags);
    let module = open(&program);
    let functions = FUNCTIONS.iter().chain(CPP_FUNCTIONS.iter().filter(|_| source.ends_with(".cpp")));
    let mut ours: Vec<(String, Vec<CodeMatch>)> =
        functions.map(|name| (name.to_string(), module.find_function(name, None))).collect();
    let lines = 1..=fs::read_to_string(&program.source).unwrap().lines().count() as u32;
    ours.extend(lines.map(|line| (format!("{source}:{line}"), module.find_line(source, line))));

    let places: Vec<_> = ours.iter().map(|(place, _)| place.clone()).collect();
    let mut differences = Vec::new();
    for ((place, matches), mut theirs) in ours.iter().zip(gdb_breakpoints(&program, &places)) {
        // For a function's name gdb also breaks in its thunks, and so stops twice for one call.
        let is_thunk = |address| module.symbol_at(FileAddress(address)).unwrap().name.contains("thunk to");
        theirs.retain(|address| place.starts_with(source) || !is_thunk(*address));
        // gdb 13 ignores where an inlined call is said to be entered, and takes its first address.
        let entry = |address| {
            module
                .inlined_at(address)
                .iter()
                .find(|call| call.name == *place)
                .map_or(address, |call| call.entry)
        };
        let theirs: BTreeSet<_> = theirs.into_iter().map(|address| entry(FileAddress(address))).collect();
        let addresses: BTreeSet<_> = matches.iter().map(|found| found.address).collect();
        if addresses != theirs {
            differences.push(format!("{place}: {addresses:?}, but gdb has {theirs:?}"));
        }
    }
    assert!(!ours[0].1.is_empty());
    assert!(
        differences.is_empty(),
        "{compiler} {flags:?} {}:\n{}",
        program.path.display(),
        differences.join("\n")
    );
}

/// The lines of the inlined calls at an address, innermost first.
fn call_lines(module: &Module, address: FileAddress) -> Vec<u32> {
    module.inlined_at(address).into_iter().map(|call| call.call_site.map_or(0, |site| site.line)).collect()
}

/// Compares the inlined calls at every address, and the line wherever one row alone covers it.
pub(super) fn check_against_symbolizer(module: &Module, path: &std::path::Path) {
    let text = module.text_range();
    let addresses: Vec<_> = (text.start.0..text.end.0)
        .step_by(4)
        .map(FileAddress)
        .filter(|it| module.function_at(*it).is_some())
        .collect();
    let mut arguments = vec![format!("--obj={}", path.display()), "--output-style=JSON".to_owned()];
    arguments.extend(addresses.iter().map(|address| format!("{address:?}")));
    let output = tool(
        path.parent().unwrap(),
        "llvm-symbolizer-21",
        &arguments.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    let answers: Vec<serde_json::Value> = serde_json::from_str(&output).unwrap();
    assert!(answers.len() > 20 && answers.len() == addresses.len());
    for (address, answer) in addresses.into_iter().zip(answers) {
        let theirs = answer["Symbol"].as_array().unwrap();
        let lines: Vec<_> = theirs.iter().map(|frame| frame["Line"].as_u64().unwrap() as u32).collect();
        assert_eq!(
            call_lines(module, address),
            lines[1..],
            "inlined calls at {address:?} in {}",
            path.display()
        );
        let row = module.line_at(address);
        let is_optimised_gcc = module.function_at(address).unwrap().producer.text.contains(" -O2");
        // Of several rows at one address, LLVM takes the last, and gdb the last statement.
        if !is_optimised_gcc || row.as_ref().is_none_or(|row| !row.is_statement) {
            assert_eq!(
                row.map_or(0, |row| row.source.line),
                lines[0],
                "line at {address:?} in {}",
                path.display()
            );
        }
    }
}

#[test]
fn breakpoints_in_c_from_gcc_are_where_gdb_puts_them() {
    for flags in [["-gdwarf-4", "-O0"], ["-g", "-O1"], ["-g", "-O2"], ["-gdwarf-4", "-O3"]] {
        check_breakpoints("gcc", "symbols.c", &flags);
    }
}

#[test]
fn breakpoints_in_c_from_clang_are_where_gdb_puts_them() {
    for flags in [["-g", "-O0"], ["-gdwarf-4", "-O1"], ["-g", "-O3"]] {
        check_breakpoints("clang", "symbols.c", &flags);
    }
}

#[test]
fn breakpoints_in_cpp_from_gcc_are_where_gdb_puts_them() {
    for level in ["-O0", "-O2"] {
        check_breakpoints("g++", "symbols.cpp", &["-g", level]);
    }
}

#[test]
fn breakpoints_in_cpp_from_clang_are_where_gdb_puts_them() {
    for level in ["-O0", "-O2"] {
        check_breakpoints("clang++", "symbols.cpp", &["-g", level]);
    }
}

#[test]
fn lines_and_inlined_calls_are_those_of_llvm_symbolizer() {
    for compiler in ["g++", "clang++"] {
        for level in ["-O0", "-O2"] {
            let program = Program::build(compiler, "symbols.cpp", &["-g", level]);
            check_against_symbolizer(&open(&program), &program.path);
        }
    }
}

#[test]
fn a_program_without_debug_information_still_has_its_functions() {
    let program = Program::build("g++", "symbols.cpp", &["-O0"]);
    let module = open(&program);
    assert!(!module.has_debug_info());
    let places = ["main", "twice", "Row<int, 2>::at", "twice(double)"].map(str::to_owned);
    for (place, theirs) in places.iter().zip(gdb_breakpoints(&program, &places)) {
        let ours: BTreeSet<_> =
            module.find_function(place, None).iter().map(|found| found.address.0).collect();
        assert_eq!(ours, theirs, "{place}");
    }
    let symbol = module.symbol_named("_Z5totali").unwrap();
    assert_eq!(module.symbol_at(symbol.address.plus(symbol.size - 1)).unwrap().name, "total(int)");
    let (table, entries) = module.section(".plt").unwrap();
    assert_eq!(module.symbol_at(table.plus(entries.len() as u64 - 1)).unwrap().name, "fprintf@plt");
}

#[test]
fn each_frame_has_its_own_variables() {
    for compiler in ["g++", "clang++"] {
        let program = Program::build(compiler, "symbols.cpp", &["-g", "-O0"]);
        let module = open(&program);
        let in_loop = module.find_line("symbols.cpp", program.line("clamp") as u32).remove(0);
        assert_eq!((in_loop.function.as_deref(), in_loop.inline_depth), (Some("clamp"), 1));
        let function = module.function_at(in_loop.address).unwrap();
        let names = |depth| -> Vec<_> {
            let scopes = function.frame_scopes(in_loop.address, depth);
            scopes.iter().flat_map(|scope| scope.variables()).map(|it| it.ty.declare(&it.name)).collect()
        };
        assert_eq!(names(1), ["int value", "int &limit"]);
        assert_eq!(names(0), ["int step", "int i", "int count", "int sum"]);
    }
}
