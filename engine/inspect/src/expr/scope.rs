//! What a name means at one place in the code.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, bail};
use wavebreak_api::CodeAddress;
use wavebreak_symbols::{
    self as symbols, Enclosure, Function, Global, Language, LoadedModule, ModuleMap, TemplateParameter,
    TypeKind, TypeTag, Variable,
};

use super::api_call;
use super::gpu::WorkItemVariable;
use super::opencl::{self, WorkItemFunction};
use super::tree::{Expression, UnaryOperator};
use crate::value::{Type, Value, base_names, declares_member, types};

/// A name whose value has to be found at run time.
#[derive(Clone)]
pub enum Symbol {
    Variable(LoadedModule, Arc<Variable>),
    /// `parameter@entry`.
    OnEntry(LoadedModule, Arc<Variable>),
    /// `function::name`: a local of the innermost frame that runs the function.
    InFrameOf(LoadedModule, Arc<Function>, String),
    /// A variable without debug information.
    Untyped(LoadedModule, Arc<symbols::Symbol>),
    Function(LoadedModule, Arc<Function>),
    WorkItem(WorkItemVariable),
    /// Of the API function that begins at the pc.
    ApiArgument(&'static wavebreak_calls::Parameter),
    WorkItemFunction(WorkItemFunction),
}

/// Finds the type of an expression, for `typeof`.
pub type TypeOf<'a> = &'a dyn Fn(&Expression) -> Result<Type>;

pub struct Scope<'a> {
    modules: &'a ModuleMap,
    pc: Option<CodeAddress>,
    /// The module that holds the pc; else the program.
    module: Option<&'a LoadedModule>,
    function: Option<Arc<Function>>,
    /// How many of the calls that are inlined at the pc lie within the frame that is meant.
    inline_level: usize,
    /// Those whose variables the code sees as well as its own.
    surrounding: Vec<Arc<Function>>,
    pub type_of: Option<TypeOf<'a>>,
}

impl<'a> Scope<'a> {
    pub fn new(modules: &'a ModuleMap, pc: Option<CodeAddress>, inline_level: usize) -> Scope<'a> {
        let own = pc.and_then(|pc| modules.at(pc));
        let function = own.zip(pc).and_then(|(loaded, pc)| loaded.function_at(pc));
        let surrounding =
            own.zip(function.as_deref()).and_then(|(loaded, part)| around_part(modules, loaded, part));
        let (module, surrounding) = (own.or(modules.program()), surrounding.unwrap_or_default());
        Scope { modules, pc, module, function, inline_level, surrounding, type_of: None }
    }

    pub fn module(&self) -> Option<&'a LoadedModule> {
        self.module
    }

    /// Without a function to go by, the language is that of `main`.
    pub fn is_cplusplus(&self) -> bool {
        let of_main = || Some(self.modules.program()?.module.main_function()?.language);
        self.function.as_ref().map(|function| function.language).or_else(of_main) == Some(Language::Cpp)
    }

    pub fn is_fortran(&self) -> bool {
        is_fortran(self.modules, self.function.as_deref())
    }

    pub fn compiler(&self) -> Option<symbols::Compiler> {
        self.function.as_ref().map(|function| function.producer.compiler)
    }

    fn is_on_gpu(&self) -> bool {
        self.module.is_some_and(|loaded| loaded.module.is_gpu_code())
    }

    /// The frame's blocks, innermost first; `None` without debug information.
    pub fn blocks(&self) -> Option<Vec<&symbols::Scope>> {
        let (function, pc) = (self.function.as_ref()?, self.module?.to_file(self.pc?));
        let depth = function.inlined_at(pc).len().saturating_sub(self.inline_level);
        Some(function.frame_scopes(pc, depth))
    }

    pub fn locals(&self) -> impl Iterator<Item = &Variable> {
        let surrounding = self.surrounding.iter().map(|function| &function.body);
        let mut inner = self.blocks().unwrap_or_default();
        let outer = inner.pop().into_iter().chain(surrounding).flat_map(symbols::Scope::variables);
        // gfortran lets a construct's addresses begin some statements too early.
        let is_fortran = self.function.as_ref().is_some_and(|it| it.language == Language::Fortran);
        let inner = (inner.into_iter().flat_map(symbols::Scope::variables))
            .filter(move |variable| !(is_fortran && self.is_declared_later(variable)));
        inner.chain(outer).filter(|variable| !variable.is_declaration)
    }

    /// A variable, function, enumerator or type, by C++'s rules of lookup.
    pub fn find(&self, name: &str) -> Option<Expression> {
        if let Some(rooted) = name.strip_prefix("::") {
            return self.work_item_variable(rooted).or_else(|| self.global(&[rooted.to_owned()]));
        }
        (self.of_api_call(name))
            .or_else(|| self.local(name))
            .or_else(|| self.template_parameter(name))
            .or_else(|| self.member_of_this(name))
            .or_else(|| self.local_type(name).map(Expression::Type))
            .or_else(|| self.of_outer_function(name))
            .or_else(|| self.work_item_variable(name))
            .or_else(|| self.global(&self.qualifications(name)))
            .or_else(|| self.within(name))
            .or_else(|| api_call::constant(name).map(Expression::Constant))
            .or_else(|| types::well_known(name).or_else(|| opencl::named_type(name)).map(Expression::Type))
    }

    /// As [`Scope::find`], with gdb's error for a name that means nothing.
    pub fn require(&self, name: &str) -> Result<Expression> {
        if let Some(found) = self.find(name) {
            return Ok(found);
        }
        let Some((outer, last)) = split_last(name) else {
            match WorkItemVariable::named(name) {
                _ if self.module.is_none() => bail!("No symbol table is loaded.  Use the \"file\" command."),
                Some(_) => bail!("No symbol \"{name}\" in current context: only code on a GPU has it."),
                None => bail!("No symbol \"{}\" in current context.", name.trim_start_matches("::")),
            }
        };
        match self.find(outer) {
            Some(Expression::Type(_)) => bail!("There is no field named {last}"),
            Some(_) => bail!("No symbol \"{last}\" in specified context."),
            None if self.modules.iter().any(|loaded| loaded.module.has_namespace(outer)) => {
                bail!("No symbol \"{last}\" in namespace \"{outer}\".")
            }
            None => self.require(outer),
        }
    }

    /// `struct name`, `union name` or `enum name`.
    pub fn tagged_type(&self, name: &str, tag: TypeTag) -> Option<Type> {
        let global =
            || self.qualifications(name).iter().find_map(|name| self.modules.find_type(name, tag, self.pc));
        self.local_type(name).or_else(global)
    }

    /// `'file'::name`.
    pub fn in_file(&self, file: &str, name: &str) -> Option<Expression> {
        self.modules
            .iter()
            .find_map(|loaded| Some(bind(loaded, loaded.module.find_global_in_file(name, file)?)))
    }

    pub fn local(&self, name: &str) -> Option<Expression> {
        let variable = self.locals().find(|variable| variable.name == name)?;
        Some(Expression::Symbol(Symbol::Variable(self.module?.clone(), Arc::new(variable.clone()))))
    }

    /// The API function whose first instruction this is.
    pub fn api_function(&self) -> Option<&'static wavebreak_calls::Function> {
        Some(self.modules.api_function_at(self.pc?)?.function())
    }

    fn of_api_call(&self, name: &str) -> Option<Expression> {
        let parameter = self.api_function()?.parameters.iter().find(|parameter| parameter.name == name);
        let argument = parameter.map(|parameter| Expression::Symbol(Symbol::ApiArgument(parameter)));
        argument.or_else(|| api_call::constant(name).map(Expression::Constant))
    }

    fn local_type(&self, name: &str) -> Option<Type> {
        self.blocks()?.into_iter().find_map(|block| block.local_type(name))
    }

    /// The frame's blocks, then the classes, functions and namespaces around them.
    fn enclosures(&self) -> Vec<Enclosure> {
        let blocks = self.blocks().unwrap_or_default();
        let outer = blocks.last().filter(|_| self.is_cplusplus()).map(|body| body.enclosure().outer());
        blocks.into_iter().map(symbols::Scope::enclosure).chain(outer.into_iter().flatten()).collect()
    }

    fn template_parameter(&self, name: &str) -> Option<Expression> {
        Some(match self.enclosures().iter().find_map(|enclosure| enclosure.template_parameter(name))? {
            TemplateParameter::Type(ty) => Expression::Type(ty),
            TemplateParameter::Value(value) => bind(self.module?, Global::Variable(*value)),
        })
    }

    /// What a lambda sees of the function that it is in, without a capture.
    fn of_outer_function(&self, name: &str) -> Option<Expression> {
        self.enclosures().iter().skip(self.blocks()?.len()).find_map(|function| {
            let variable = function.uncaptured_variable(name).filter(|it| !self.is_declared_later(it));
            let variable = variable.map(Global::Variable);
            let variable = self.module.zip(variable).map(|(loaded, variable)| bind(loaded, variable));
            variable.or_else(|| function.local_type(name).map(Expression::Type))
        })
    }

    pub fn is_declared_later(&self, variable: &Variable) -> bool {
        let here = || {
            let (loaded, function) = (self.module?, self.function.as_ref()?);
            let pc = loaded.to_file(self.pc?);
            match self.inline_level.checked_sub(1) {
                Some(callee) => function.inlined_at(pc).get(callee)?.call_site.clone(),
                None => Some(loaded.module.numbered_line_at(pc)?.source),
            }
        };
        variable.declaration.as_ref().zip(here()).is_some_and(|(declared, here)| declared.line > here.line)
    }

    /// In a lambda, `this` is the closure, which may have captured the `this` around it.
    fn member_of_this(&self, name: &str) -> Option<Expression> {
        let pointee = |ty: &Type| types::as_pointer(ty).map(|pointer| self.modules.resolve(&pointer.target));
        let this = self.locals().find(|variable| variable.name == "this")?;
        let (mut object, class) = (self.local("this")?, pointee(&this.ty)?);
        if !declares_member(self.modules, &class, name) {
            let captured = types::as_struct(&class)?
                .members
                .iter()
                .find(|member| matches!(member.name.as_deref(), Some("this" | "__this")))?;
            object = Expression::Member(object.into(), captured.name.clone()?);
            pointee(&captured.ty).filter(|class| declares_member(self.modules, class, name))?;
        }
        Some(Expression::Member(object.into(), name.to_owned()))
    }

    fn work_item_variable(&self, name: &str) -> Option<Expression> {
        let variable = WorkItemVariable::named(name).map(Symbol::WorkItem);
        let symbol = variable.or_else(|| WorkItemFunction::named(name).map(Symbol::WorkItemFunction));
        symbol.filter(|_| self.is_on_gpu()).map(Expression::Symbol)
    }

    /// The full names that `name` may stand for, from the innermost scope out, then those that `using` opens.
    fn qualifications(&self, name: &str) -> Vec<String> {
        let within = |scope: &str| format!("{scope}::{name}");
        let (mut names, mut opened) = (Vec::new(), Vec::new());
        let mut import_from = |enclosure: &Enclosure| {
            let imports = enclosure.imports(name);
            opened.extend(imports.opened);
            imports.declared
        };
        for enclosure in self.enclosures() {
            let class = enclosure.class();
            let qualify =
                |scope: &str| if class.is_some() { in_class_scope(scope, name) } else { within(scope) };
            names.extend(enclosure.name().as_deref().map(qualify));
            names.extend(import_from(&enclosure));
            let bases = class.as_ref().map(|class| base_names(self.modules, class)).unwrap_or_default();
            names.extend(bases.iter().map(|base| in_class_scope(base, name)));
        }
        // What the compiler has outlined is enclosed by nothing, but its name tells where it came from.
        names.extend(self.function_name().iter().flat_map(|name| types::enclosing_scopes(name)).map(within));
        names.push(name.to_owned());
        let unit = self
            .module
            .zip(self.pc)
            .and_then(|(loaded, pc)| loaded.module.unit_enclosure(loaded.to_file(pc)));
        names.extend(unit.iter().flat_map(import_from));
        let mut seen = HashSet::new();
        names.into_iter().chain(opened).filter(|name| seen.insert(name.clone())).collect()
    }

    fn function_name(&self) -> Option<String> {
        let blocks = self.blocks().unwrap_or_default();
        let inlined = blocks.last().and_then(|block| block.inlined.as_ref()).map(|call| &call.name);
        let region = self.module.zip(self.pc).and_then(|(loaded, pc)| loaded.region_at(pc));
        let own = self.function.as_ref().map(|function| &function.name);
        inlined.or(region.map(|region| &region.within)).or(own).cloned()
    }

    /// The code's own module is tried for every name first, as a miss has every library indexed.
    pub fn global(&self, names: &[String]) -> Option<Expression> {
        let mut own = ModuleMap::default();
        own.insert(self.module?.clone());
        let mut without_type = None;
        for modules in [&own, self.modules] {
            for name in names {
                let found = modules.find_global(name, self.pc);
                let is_typeless = match &found {
                    Some((_, Global::Variable(variable))) => {
                        variable.is_declaration && !variable.has_storage()
                    }
                    Some((_, global)) => matches!(global, Global::Symbol(_)),
                    None => true,
                };
                let found = found.map(|(loaded, global)| bind(loaded, global));
                if !is_typeless {
                    return found;
                }
                if let Some(ty) = modules.find_type(name, TypeTag::Any, self.pc) {
                    return Some(Expression::Type(ty));
                }
                without_type = without_type.or(found);
            }
        }
        without_type.filter(|_| !names.iter().any(|name| WorkItemVariable::named(name).is_some()))
    }

    /// `outer::name`, where `outer` is a function, a typedef or a class.
    fn within(&self, name: &str) -> Option<Expression> {
        let (outer, last) = split_last(name)?;
        match self.find(outer)? {
            Expression::Symbol(Symbol::Function(loaded, function)) => {
                let variable = declared_in(&function.body, last)?;
                Some(Expression::Symbol(match variable.is_static() {
                    true => Symbol::Variable(loaded, Arc::new(variable.clone())),
                    false => Symbol::InFrameOf(loaded, function, last.to_owned()),
                }))
            }
            Expression::Type(ty) => self.in_class(&self.modules.resolve(&ty), outer, last),
            _ => None,
        }
    }

    fn in_class(&self, class: &Type, spelling: &str, name: &str) -> Option<Expression> {
        let full_name = class.name()?;
        let by_full_name =
            || (full_name != spelling).then(|| self.global(&[format!("{full_name}::{name}")]))?;
        let member_pointer = || {
            let member = types::as_struct(class)?
                .members
                .iter()
                .find(|member| member.name.as_deref() == Some(name))?;
            let ty =
                Type::unnamed(TypeKind::MemberPointer { class: class.clone(), target: member.ty.clone() });
            let pointer = Expression::Constant(Value::of_bits(ty, (member.bit_offset / 8).into()));
            Some(Expression::Unary(UnaryOperator::Dereference, pointer.into()))
        };
        let of_this = || {
            let this = self.local("this").filter(|_| self.member_of_this(name).is_some())?;
            Some(Expression::Member(this.into(), format!("{full_name}::{name}")))
        };
        let inherited = || {
            base_names(self.modules, class).iter().find_map(|base| self.global(&[format!("{base}::{name}")]))
        };
        (class.nested_type(name).map(Expression::Type))
            .or_else(by_full_name)
            .or_else(of_this)
            .or_else(member_pointer)
            .or_else(inherited)
    }
}

/// Without a function to go by, the language is that of the main program.
pub fn is_fortran(modules: &ModuleMap, function: Option<&Function>) -> bool {
    match function {
        Some(function) => function.language == Language::Fortran,
        None => modules.program().is_some_and(|program| program.module.fortran_main().is_some()),
    }
}

/// Flang leaves a region's variables to its other parts, and to the host's procedure that has the directive.
fn around_part(modules: &ModuleMap, loaded: &LoadedModule, part: &Function) -> Option<Vec<Arc<Function>>> {
    let region = part.is_by_flang().then(|| loaded.module.region_at(part.entry))??;
    let parts = region.parts().filter_map(|entry| loaded.module.function_at(entry));
    let mut hosts = modules.on_host().map(|host| &host.module);
    let procedure =
        || hosts.find_map(|host| host.function_at(host.symbol_named(&region.host_symbol)?.address));
    Some(parts.chain((!region.is_fallback).then(procedure).flatten()).collect())
}

/// A class's own name means the class in there, and not its constructor.
fn in_class_scope(class: &str, name: &str) -> String {
    match name.strip_prefix(types::short_name(class)) {
        Some(rest) if rest.is_empty() || rest.starts_with("::") => format!("{class}{rest}"),
        _ => format!("{class}::{name}"),
    }
}

fn split_last(name: &str) -> Option<(&str, &str)> {
    let outer = *types::enclosing_scopes(name).first().filter(|outer| !outer.is_empty())?;
    Some((outer, &name[outer.len() + 2..]))
}

fn declared_in<'s>(block: &'s symbols::Scope, name: &str) -> Option<&'s Variable> {
    let mut pending = vec![block];
    while let Some(block) = pending.pop() {
        if let Some(variable) = block.variables().iter().find(|variable| variable.name == name) {
            return Some(variable);
        }
        pending.extend(block.children().iter().rev().filter(|child| child.inlined.is_none()));
    }
    None
}

fn bind(loaded: &LoadedModule, global: Global) -> Expression {
    Expression::Symbol(match global {
        Global::Variable(variable) => Symbol::Variable(loaded.clone(), Arc::new(variable)),
        Global::Function(function) => Symbol::Function(loaded.clone(), function),
        Global::Enumerator { ty, value } => return Expression::Constant(Value::of_bits(ty, value as u128)),
        Global::Symbol(symbol) => Symbol::Untyped(loaded.clone(), Arc::new(symbol)),
    })
}
