//! Finds the instructions that a place stands for, in host and GPU code together.
//!
//! GPU code is loaded late, and the host's line table has nothing for a kernel's lines, so taken
//! alone it would move a breakpoint on one to the next host function. The code objects inside
//! the program are therefore searched too, before they are loaded.

use std::sync::Arc;

use wavebreak_api::{CodeAddress, Failure, PlaceSpec, SourceLine};
use wavebreak_calls::FunctionId;
use wavebreak_symbols::{CodeMatch, FileAddress, LoadedModule, Module, ModuleMap, Region, Symbol};

use crate::code;
use crate::run_time_builds::builds_kernels;

/// The runtime fills and copies memory with kernels of its own.
pub const RUNTIME_KERNEL_PREFIX: &str = "__amd_rocclr_";

/// One instruction that a place stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    pub address: CodeAddress,
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    /// The inlined calls around it that the place does not lie in.
    pub hidden_calls: usize,
    in_file: Option<FileAddress>,
}

impl Spot {
    fn of_match(modules: &ModuleMap, holder: &LoadedModule, found: &CodeMatch) -> Spot {
        let address = holder.to_run_time(found.address);
        let position = code::position(modules, address);
        Spot {
            address,
            function: found.function.clone(),
            source: position.line_at_depth(found.inline_depth).or(found.source.as_ref()).cloned(),
            hidden_calls: position.calls.len().saturating_sub(found.inline_depth),
            in_file: Some(found.address),
        }
    }

    fn at(modules: &ModuleMap, address: CodeAddress) -> Spot {
        let position = code::position(modules, address);
        let hidden_calls = position.calls_beginning();
        let in_file = modules.at(address).map(|loaded| (loaded, loaded.to_file(address)));
        let function = in_file.and_then(|(loaded, address)| loaded.module.function_at(address));
        Spot {
            address,
            function: function.map(|function| function.full_name()),
            source: position.line_at_depth(position.calls.len() - hidden_calls).cloned(),
            hidden_calls,
            in_file: in_file.map(|(_, address)| address),
        }
    }

    fn of_entries(modules: &ModuleMap, function: FunctionId) -> impl Iterator<Item = Spot> {
        let entries = modules.api_entries().into_iter().filter(move |entry| entry.1 == function);
        entries.map(move |(entry, _)| Spot {
            function: Some(function.name().into()),
            ..Spot::at(modules, entry)
        })
    }

    /// Also in another run, at another address.
    pub fn is_same_code(&self, other: &Spot) -> bool {
        (self.in_file, &self.function) == (other.in_file, &other.function)
    }
}

pub struct Locator {
    pub place: PlaceSpec,
    /// The value of a `*expression`, which the caller works out.
    pub address: Option<CodeAddress>,
    /// The place names this function of an API, which has entries in place of a prologue's end.
    pub api_function: Option<FunctionId>,
    /// Of the functions that match, only kernels count. An empty name then matches each.
    only_kernels: bool,
    /// Each module is searched once.
    searched: Vec<(Arc<Module>, Vec<CodeMatch>)>,
}

struct Candidate {
    holder: LoadedModule,
    is_loaded: bool,
    found: CodeMatch,
}

impl Candidate {
    fn on_gpu(&self) -> bool {
        self.holder.module.is_gpu_code()
    }

    /// In a host library, with no debug information.
    fn is_foreign(&self, modules: &ModuleMap) -> bool {
        let is_program =
            modules.program().is_some_and(|program| Arc::ptr_eq(&program.module, &self.holder.module));
        !is_program && !self.on_gpu() && self.found.source.is_none()
    }

    /// HIP's headers wrap many functions in templates of the same name, which only pass the call on.
    fn is_part_of_api(&self) -> bool {
        let is_in_header = |source: &SourceLine| source.file.path.to_string_lossy().contains("/include/hip/");
        self.holder.module.implements_api()
            || (!self.on_gpu() && self.found.source.as_ref().is_some_and(is_in_header))
    }

    /// Within a class or namespace that `name` does not mention.
    fn is_scoped(&self, name: &str) -> bool {
        self.found.function.as_ref().is_some_and(|function| function.contains(&format!("::{name}")))
    }

    fn line(&self) -> Option<u32> {
        self.found.source.as_ref().map(|source| source.line)
    }
}

impl Locator {
    pub fn new(place: PlaceSpec) -> Locator {
        let api_function = match &place {
            PlaceSpec::Function { name, file: None } => FunctionId::named(name),
            _ => None,
        };
        Locator { place, api_function, address: None, only_kernels: false, searched: Vec::new() }
    }

    pub fn of_kernels(name: Option<&str>) -> Locator {
        let place = PlaceSpec::Function { name: name.unwrap_or_default().into(), file: None };
        Locator { only_kernels: true, ..Locator::new(place) }
    }

    /// For when a module has gained debug information.
    pub fn forget_searches(&mut self) {
        self.searched.clear();
    }

    /// The spots in `modules`; and if none of those is on a GPU, one in a code object that is yet to be loaded.
    pub fn find(&mut self, modules: &ModuleMap) -> (Vec<Spot>, Option<(Spot, ModuleMap)>) {
        if let PlaceSpec::Address { .. } = self.place {
            return (self.address.map(|address| Spot::at(modules, address)).into_iter().collect(), None);
        }
        let mut candidates = self.candidates(modules);
        if let PlaceSpec::Line { file, .. } = &self.place {
            if embedded(modules)
                .any(|object| !object.has_debug_info() || object.find_source_file(file).is_some())
            {
                // The line may be device code that has no line table, or that the compiler dropped.
                candidates.retain(|candidate| candidate.on_gpu() || candidate.found.inside_function);
            }
            let nearest = candidates.iter().filter_map(Candidate::line).min();
            candidates.retain(|candidate| candidate.line() == nearest);
        }
        if let PlaceSpec::Function { name, .. } = &self.place
            && (candidates.iter().any(|candidate| !candidate.is_foreign(modules)) || builds_kernels(modules))
        {
            // ROCm brings all of LLVM along, which has a method of nearly every name.
            candidates.retain(|candidate| !(candidate.is_foreign(modules) && candidate.is_scoped(name)));
        }

        if self.api_function.is_some() {
            candidates.retain(|candidate| !candidate.is_part_of_api());
        }

        let (loaded, waiting): (Vec<_>, Vec<_>) =
            candidates.iter().partition(|candidate| candidate.is_loaded);
        let spot_in = |modules: &ModuleMap, candidate: &Candidate| {
            Spot::of_match(modules, &candidate.holder, &candidate.found)
        };
        let awaited =
            waiting.first().filter(|_| !loaded.iter().any(|candidate| candidate.on_gpu())).map(|candidate| {
                let mut alone = ModuleMap::default();
                alone.insert(candidate.holder.clone());
                (spot_in(&alone, candidate), alone)
            });
        let mut spots: Vec<_> = loaded.into_iter().map(|candidate| spot_in(modules, candidate)).collect();
        spots.extend(self.api_function.into_iter().flat_map(|function| Spot::of_entries(modules, function)));
        spots.sort_by_key(|spot| spot.address);
        spots.dedup_by_key(|spot| spot.address);
        (spots, awaited)
    }

    fn candidates(&mut self, modules: &ModuleMap) -> Vec<Candidate> {
        let unloaded =
            |module: &Arc<Module>| LoadedModule { module: Arc::clone(module), bias: 0, name: String::new() };
        let holders = modules.iter().map(|loaded| (loaded.clone(), true));
        let mut holders: Vec<_> =
            holders.chain(embedded(modules).map(|module| (unloaded(module), false))).collect();
        holders.sort_by_key(|(holder, _)| is_compiler(holder));

        let mut earlier = std::mem::take(&mut self.searched);
        let mut candidates: Vec<Candidate> = Vec::new();
        for (holder, is_loaded) in holders {
            if is_compiler(&holder) && candidates.first().is_some_and(|first| !is_compiler(&first.holder)) {
                break;
            }
            let known = earlier.iter().position(|(module, _)| Arc::ptr_eq(module, &holder.module));
            let matches =
                known.map_or_else(|| self.search(&holder.module), |index| earlier.swap_remove(index).1);
            candidates.extend(matches.iter().map(|found| Candidate {
                holder: holder.clone(),
                is_loaded,
                found: found.clone(),
            }));
            self.searched.push((holder.module, matches));
        }
        candidates
    }

    fn search(&self, module: &Module) -> Vec<CodeMatch> {
        match &self.place {
            PlaceSpec::Function { name, .. } if self.only_kernels => find_kernels(module, name),
            PlaceSpec::Function { name, file } => module.find_function(name, file.as_deref()),
            PlaceSpec::Line { file, line } => module.find_line(file, *line),
            PlaceSpec::Address { .. } => Vec::new(),
        }
    }
}

/// ROCm's runtime brings a whole compiler into the process, with an `add` or a `reverse` in every other
/// class. It is searched only for names that nothing else has.
fn is_compiler(loaded: &LoadedModule) -> bool {
    ["/libLLVM", "/libclang-cpp", "/libamd_comgr"].iter().any(|library| loaded.name.contains(library))
}

fn find_kernels(module: &Module, name: &str) -> Vec<CodeMatch> {
    if !module.is_gpu_code() {
        return Vec::new();
    }
    let named = (!name.is_empty()).then(|| module.find_function(name, None));
    let kernels = module.kernels().iter().filter_map(|kernel| module.symbol_named(&kernel.linkage_name));
    let beginning = |kernel: Symbol| {
        let (address, region) = (module.after_prologue(kernel.address), module.region_at(kernel.address));
        let is_wanted = match &named {
            _ if module.is_device_runtime(kernel.address) => false,
            _ if let Some(region) = region => ["", &region.within, &kernel.name].contains(&name),
            Some(matches) => matches.iter().any(|found| found.address == address && found.inline_depth == 0),
            None => !kernel.name.starts_with(RUNTIME_KERNEL_PREFIX),
        };
        is_wanted.then(|| CodeMatch {
            address,
            function: Some(region.map_or(kernel.name, Region::title)),
            source: module.source_at(address),
            start: kernel.address,
            inside_function: true,
            inline_depth: 0,
        })
    };
    kernels.filter_map(beginning).collect()
}

/// The code objects inside the program and inside libraries that were built for debugging.
/// ROCm's own libraries hold gigabytes of them.
pub fn embedded(modules: &ModuleMap) -> impl Iterator<Item = &Arc<Module>> {
    let holders =
        modules.iter().enumerate().filter(|(index, loaded)| *index == 0 || loaded.module.has_debug_info());
    holders.flat_map(|(_, loaded)| loaded.module.embedded_code_objects())
}

/// Why nothing matches `place`, in gdb's words.
pub fn unknown_place(place: &PlaceSpec, modules: &ModuleMap) -> Failure {
    let all = || modules.iter().map(|loaded| &loaded.module).chain(embedded(modules));
    let is_known = |file: &str| all().any(|module| module.find_source_file(file).is_some());
    Failure::UnknownPlace(match place {
        _ if modules.program().is_none() => "No symbol table is loaded.  Use the \"file\" command.".into(),
        PlaceSpec::Function { file: Some(file), .. } | PlaceSpec::Line { file, .. } if !is_known(file) => {
            format!("No source file named {file}.")
        }
        PlaceSpec::Function { name, file: Some(file) } => {
            format!("Function \"{name}\" not defined in \"{file}\".")
        }
        PlaceSpec::Function { name, file: None } => format!("Function \"{name}\" not defined."),
        PlaceSpec::Line { file, line } => format!("No line {line} in file \"{file}\"."),
        PlaceSpec::Address { expression } => format!("No code at *{expression}."),
    })
}
