//! The reader of ELF and DWARF, against gdb, LLVM's tools and what the source says.

mod bad_files;
mod code_objects;
mod commands;
mod packaging;
mod places;
mod types;

use std::path::Path;
use std::sync::Arc;

use wavebreak_api::SymbolKind;
use wavebreak_symbols::{Global, Module, Type, TypeKind, TypeTag, Variable};

use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

fn open(program: &Program) -> Arc<Module> {
    Module::open(&program.path).unwrap()
}

fn variable(module: &Module, name: &str) -> Variable {
    match module.find_global(name, None) {
        Some(Global::Variable(variable)) => variable,
        other => panic!("{name} is {other:?}"),
    }
}

/// Runs one of the toolchain's programs in `directory`.
fn tool(directory: &Path, name: &str, arguments: &[&str]) -> String {
    run(with_rocm(name).current_dir(directory).args(arguments)).success()
}

/// Asks a module built from `symbols.cpp` a bit of everything, and returns the answers as text.
fn survey(module: &Arc<Module>) -> String {
    let mut answers = Vec::new();
    let places = ["main", "twice", "clamp", "at", "sides"].map(|name| module.find_function(name, None));
    for place in places.into_iter().flatten().chain(module.find_line("symbols.cpp", 85)) {
        answers.push(format!("{:?} {:?}", place.function, place.source.map(|source| source.line)));
        let Some(function) = module.function_at(place.address) else { continue };
        answers.push(format!("{} {}", function.ty, function.call_sites().len()));
        for variable in function.scopes_at(place.address).iter().flat_map(|scope| scope.variables()) {
            let is_available = variable.location.at(place.address).is_some();
            answers.push(format!("{} {is_available}", variable.ty.declare(&variable.name)));
        }
    }
    for name in ["shapes::Diamond", "Flags", "shapes::Row<int, 2>", "shapes::Colour"] {
        answers.extend(module.find_type(name, TypeTag::Any, None).as_ref().map(layout));
    }
    let variables = module.search(SymbolKind::Variable, &|name| name.starts_with("shapes::"), usize::MAX);
    answers.extend(variables.into_iter().map(|found| found.name));
    answers.join("\n")
}

fn layout(ty: &Type) -> String {
    let parts = match ty.kind() {
        TypeKind::Struct(structure) => {
            structure.members.iter().map(|it| (it.name.clone(), it.bit_offset.into())).collect()
        }
        TypeKind::Enum(enumeration) => {
            enumeration.enumerators.iter().map(|it| (Some(it.name.clone()), it.value)).collect()
        }
        _ => Vec::new(),
    };
    format!("{ty} {:?} {parts:?}", ty.size())
}
