//! The type model and look-up by name, on both compilers' DWARF 4 and 5.

use std::sync::Arc;

use wavebreak_symbols::{
    Access, BaseOffset, Bound, Extent, Global, LoadedModule, Module, ModuleMap, Struct, Type, TypeKind,
    TypeTag,
};

use super::{open, variable};
use crate::support::program::Program;

fn for_each_compiler(check: impl Fn(&Arc<Module>)) {
    for compiler in ["g++", "clang++"] {
        for version in ["-gdwarf-4", "-g"] {
            println!("{compiler} {version}");
            let module = open(&Program::build(compiler, "symbols.cpp", &[version, "-O0"]));
            check(&module);
            assert_eq!(module.take_warnings(), [""; 0]);
        }
    }
}

fn structure(ty: &Type) -> &Struct {
    match ty.kind() {
        TypeKind::Struct(structure) => structure,
        other => panic!("{ty} is {other:?}"),
    }
}

fn named(module: &Module, name: &str) -> Type {
    module.find_type(name, TypeTag::Any, None).unwrap_or_else(|| panic!("no type {name}"))
}

#[test]
fn variables_have_their_declared_types_and_sizes() {
    for_each_compiler(|module| {
        for (name, spelling, size) in [
            ("names", "const char * const *", 8),
            ("handlers", "int (*[2])(int, ...)", 16),
            ("field", "int shapes::Left::*", 8),
            ("method", "int (shapes::Base::*)(void)", 16),
            ("quad", "Quad", 16),
            ("sink", "volatile int", 4),
            ("hidden", "int", 4),
            ("per_thread", "int", 4),
            ("shapes::Diamond::made", "int", 4),
            ("shapes::Diamond::corners", "const int", 4),
            ("size", "shapes::Size", 1),
        ] {
            let found = variable(module, name);
            assert_eq!((found.ty.to_string().as_str(), found.ty.size()), (spelling, Some(size)));
            assert!(found.has_storage(), "{name}");
        }
        assert!(variable(module, "grid").ty.to_string().ends_with(" [2][3]"));
        assert!(
            matches!(variable(module, "quad").ty.stripped().kind(), TypeKind::Array(array) if array.is_vector)
        );
        assert!(module.find_global("made", None).is_none());
    });
}

#[test]
fn bit_fields_lie_where_the_abi_puts_them() {
    for_each_compiler(|module| {
        let flags = named(module, "Flags");
        let members: Vec<_> = structure(&flags)
            .members
            .iter()
            .map(|it| (it.name.as_deref(), it.bit_offset, it.bit_size))
            .collect();
        assert_eq!(
            members,
            [
                (Some("low"), 0, Some(3)),
                (Some("middle"), 3, Some(7)),
                (Some("high"), 10, Some(40)),
                (None, 64, None)
            ]
        );
    });
}

#[test]
fn classes_have_bases_methods_and_template_arguments() {
    for_each_compiler(|module| {
        let diamond = named(module, "shapes::Diamond");
        let [left, right] = &structure(&diamond).bases[..] else { panic!("two bases") };
        assert_eq!((left.access, right.access), (Access::Public, Access::Private));
        assert!(matches!(right.offset, BaseOffset::Bytes(16)));
        let shared = &structure(&left.ty).bases[0];
        assert!(shared.is_virtual && matches!(shared.offset, BaseOffset::Computed(_)));
        assert!(
            diamond.methods().iter().any(|method| method.name == "sides" && method.vtable_slot == Some(0))
        );

        let row = named(module, "shapes::Row<double,3>");
        let arguments: Vec<_> =
            structure(&row).template_arguments.iter().map(|it| (it.ty.to_string(), it.value)).collect();
        assert_eq!(arguments, [("double".to_owned(), None), ("int".to_owned(), Some(3))]);
        assert_eq!(module.find_overloads("twice").len(), 2);
        assert!(module.has_namespace("shapes") && !module.has_namespace("Flags"));
    });
}

#[test]
fn enumerators_are_found_by_the_names_that_cpp_gives_them() {
    for_each_compiler(|module| {
        let value = |name| match module.find_global(name, None)? {
            Global::Enumerator { value, .. } => Some(value),
            other => panic!("{name} is {other:?}"),
        };
        let names = ["shapes::blue", "shapes::Colour::green", "shapes::Size::large", "shapes::large", "blue"];
        assert_eq!(names.map(value), [Some(-2), Some(5), Some(200), None, None]);
    });
}

#[test]
fn a_variable_length_array_has_a_run_time_bound() {
    for compiler in ["gcc", "clang"] {
        let module = open(&Program::build(compiler, "symbols.c", &["-g", "-O0"]));
        let function = module.find_overloads("total").remove(0);
        let steps = function.body.variables().iter().find(|variable| variable.name == "steps").unwrap();
        let TypeKind::Array(array) = steps.ty.kind() else { panic!("{}", steps.ty) };
        assert!(matches!(
            array.dimensions[0].extent,
            Extent::Upper(Bound::Expression(_)) | Extent::Count(Bound::Variable(_))
        ));
        assert_eq!(steps.ty.size(), None);
        assert_eq!(module.find_type("point", TypeTag::Struct, None).unwrap().to_string(), "struct point");
        assert_eq!(
            module.find_type("point", TypeTag::Any, Some(function.entry)).unwrap().to_string(),
            "point"
        );
    }
}

#[test]
fn a_declared_struct_is_completed_from_another_module() {
    let declaring = open(&Program::build("gcc", "symbols.c", &["-g", "-O0"]));
    let defining = open(&Program::build("g++", "symbols.cpp", &["-g", "-O0"]));
    let TypeKind::Pointer(pointer) = variable(&declaring, "unseen").ty.kind().clone() else {
        panic!("a pointer")
    };
    assert!(pointer.target.is_declaration() && pointer.target.size().is_none());
    let mut modules = ModuleMap::default();
    for (module, bias) in [(declaring, 0), (defining, 1 << 32)] {
        modules.insert(LoadedModule { name: module.name().to_owned(), module, bias });
    }
    assert_eq!(modules.resolve(&pointer.target).size(), Some(16));
}

#[test]
fn fortran_arrays_have_their_own_bounds_order_and_descriptors() {
    let module = open(&Program::build("gfortran", "symbols.f90", &["-g", "-O0"]));
    let array = |name| match variable(&module, name).ty.kind() {
        TypeKind::Array(array) => array.clone(),
        other => panic!("{name} is {other:?}"),
    };
    let fixed = array("grid::fixed");
    assert!(fixed.is_column_major && matches!(fixed.dimensions[0].lower, Bound::Constant(-1)));
    assert_eq!(
        fixed.dimensions.iter().map(|dimension| dimension.count()).collect::<Vec<_>>(),
        [Some(3), Some(4)]
    );

    let field = array("grid::field");
    assert!(field.data_location.is_some() && matches!(field.allocated, Some(Bound::Expression(_))));
    assert!(matches!(field.dimensions[1].extent, Extent::Upper(Bound::Expression(_))));
    assert!(matches!(
        variable(&module, "grid::label").ty.kind(),
        TypeKind::String { length: Some(Bound::Constant(5)) }
    ));

    let fill = module.find_overloads("grid::fill").remove(0);
    assert!(matches!(
        fill.body.variables()[0].ty.kind(),
        TypeKind::String { length: Some(Bound::Variable(_)) }
    ));
}
