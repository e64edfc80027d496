//! What a program's file says of how it was built, for which GPUs, and how it should have been.

use std::collections::BTreeSet;

use wavebreak_api::{Check, Finding, Severity};
use wavebreak_symbols::{Compiler, Module, Producer};

use super::code::{self, Quality};
use super::{Model, Recipe, gpus};

/// How many kernels of a code object stand for it.
const SAMPLED_KERNELS: usize = 256;
const NVIDIA_SECTIONS: [&str; 3] = [".nv_fatbin", ".nvFatBinSegment", "__nv_relfatbin"];
const NVIDIA_LIBRARIES: [&str; 4] = ["libcudart.", "libcuda.", "libacccuda.", "libnvrtc."];
const AMD_LIBRARIES: [&str; 5] =
    ["libamdhip64.", "libhsa-runtime64.", "libhiprtc.", "libOpenCL.", "libomptarget."];

/// A program or a library; or a code object by itself.
pub struct Program<'a> {
    module: &'a Module,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module) -> Program<'a> {
        Program { module }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let compiler = Check::Compiler.ok(match self.producer() {
            Some(producer) => format!("{} made it, with {}", producer.text, self.contents()),
            None => format!("it does not say what made it, and has {}", self.contents()),
        });
        let mut findings = vec![compiler];
        findings.extend(self.for_nvidia().into_iter().chain(self.architectures()));
        findings.extend(self.host_code().into_iter().chain(self.device_code(usize::MAX)));
        let described = [Check::HostCode, Check::DeviceCode].map(|check| {
            let is_complete = findings.iter().any(|it| (it.check, it.severity) == (check, Severity::Ok));
            code::known_gap(check, &self.producer().filter(|_| is_complete)?)
        });
        findings.extend(described.into_iter().flatten());
        findings
    }

    pub fn uses_amd_gpus(&self) -> bool {
        self.code_objects().next().is_some() || self.for_nvidia().is_none() && self.links(&AMD_LIBRARIES)
    }

    /// Unless it has code for AMD's GPUs too.
    pub fn for_nvidia(&self) -> Option<Finding> {
        let module = self.module;
        let has_code = || {
            NVIDIA_SECTIONS.iter().any(|name| module.has_section(name))
                || self.links(&NVIDIA_LIBRARIES)
                || module.section_mentions(".llvm.offloading", "nvptx64")
                || module.has_section(".gnu.offload_funcs")
                    && module.section_mentions(".rodata", ".target sm_")
        };
        (self.code_objects().next().is_none() && has_code()).then(|| {
            let fix = match self.model() {
                Model::Host | Model::Hip => {
                    let command = self.command(Model::Hip);
                    format!("debug its kernels with cuda-gdb, or port it with hipify-perl and build with `{command}`")
                }
                _ => self.rebuilding(),
            };
            Check::Architectures.blocker("the program is for NVIDIA GPUs, so only its host side can be debugged", fix)
        })
    }

    /// What it holds code for, against the GPUs that are here.
    pub fn architectures(&self) -> Option<Finding> {
        let (held, present) = (self.held_architectures(), gpus::architectures());
        if held.is_empty() {
            return self.without_device_code();
        }
        let text = format!("the program has code for {}", Vec::from_iter(held.iter().copied()).join(", "));
        let lacks_code = |gpu: &&String| !held.iter().any(|code| gpus::runs_on(code, gpu));
        let unserved: Vec<_> = present.iter().filter(lacks_code).cloned().collect();
        Some(match unserved.len() {
            _ if present.is_empty() => {
                Check::Architectures.ok(text + "; there is no GPU here to hold that against")
            }
            0 => Check::Architectures.ok(text + ", which runs here"),
            _ if self.is_portable() => Check::Architectures.ok(text + ", and SPIR-V for the GPUs here"),
            count => {
                let text = format!("{text}, but none for this machine's {}", unserved.join(", "));
                let severity = if count == present.len() { Severity::Blocker } else { Severity::Warning };
                Finding { severity, ..Check::Architectures.warning(text, self.rebuilding()) }
            }
        })
    }

    /// By no more than `most` code objects.
    pub fn device_code(&self, most: usize) -> Vec<Finding> {
        // Each architecture has its own copy of the kernels.
        let wanted = self.architecture();
        let first = self.code_objects().filter_map(Module::gpu_architecture);
        let chosen = first.min_by_key(|code| !gpus::runs_on(code, &wanted));
        let objects = self.code_objects().filter(|object| object.gpu_architecture() == chosen).take(most);
        let kernels = objects.flat_map(|object| code::kernels(object).take(SAMPLED_KERNELS.min(most)));
        let parts = kernels.map(|compilation| Quality::of(compilation.as_ref())).collect();
        code::findings(Check::DeviceCode, parts, "kernels", &self.rebuilding())
    }

    pub fn rebuilding(&self) -> String {
        let model = self.model();
        let step = if model == Model::Host { "build" } else { "compile and link" };
        format!("{step} with `{}`", self.command(model))
    }

    fn host_code(&self) -> Vec<Finding> {
        let module = self.module;
        if module.is_gpu_code() {
            return Vec::new();
        }
        let mut parts: Vec<_> = module.compilations().iter().map(|unit| Quality::of(Some(unit))).collect();
        // A file without `-g` leaves no trace; only that of `main` can be missed.
        let main = module.fortran_main().or_else(|| module.symbol_named("main"));
        if parts.is_empty() || main.is_some_and(|main| module.compilation_at(main.address).is_none()) {
            parts.push(Quality::NoLines);
        }
        let mut findings = code::findings(Check::HostCode, parts, "files", &self.rebuilding());
        // Its kernels, or its libraries' kernels, may be all that matters.
        for finding in findings.iter_mut().filter(|_| self.uses_amd_gpus()) {
            finding.severity = finding.severity.min(Severity::Warning);
        }
        findings
    }

    fn without_device_code(&self) -> Option<Finding> {
        match self.model() {
            _ if self.for_nvidia().is_some() => None,
            _ if self.is_portable() => {
                Some(Check::Architectures.ok("the program has SPIR-V, which runs on any GPU"))
            }
            Model::OpenMp | Model::OpenAcc => Some(Check::Architectures.blocker(
                "the program has offloaded regions but no code for an AMD GPU, so they run on the host",
                self.rebuilding(),
            )),
            _ if self.uses_amd_gpus() => Some(
                Check::Architectures.ok("the program holds no GPU code; it builds or loads that as it runs"),
            ),
            _ => None,
        }
    }

    fn code_objects(&self) -> impl Iterator<Item = &'a Module> + use<'a> {
        let itself = Some(self.module).filter(|module| module.is_gpu_code());
        itself.into_iter().chain(self.module.embedded_code_objects().iter().map(|object| &**object))
    }

    fn held_architectures(&self) -> BTreeSet<&str> {
        self.code_objects().filter_map(Module::gpu_architecture).collect()
    }

    fn is_portable(&self) -> bool {
        self.module.section_mentions(".hip_fatbin", "amdgcnspirv")
    }

    fn links(&self, libraries: &[&str]) -> bool {
        self.module
            .needed_libraries()
            .iter()
            .any(|needed| libraries.iter().any(|name| needed.starts_with(name)))
    }

    fn model(&self) -> Model {
        let module = self.module;
        let calls = |function| module.section_mentions(".dynstr", function);
        if module.has_section(".hip_fatbin") || module.is_gpu_code() {
            Model::Hip
        } else if calls("GOACC_parallel") {
            Model::OpenAcc
        } else if module.has_section(".llvm.offloading") || calls("GOMP_target_ext") {
            Model::OpenMp
        } else {
            Model::Host
        }
    }

    fn contents(&self) -> &'static str {
        match self.model() {
            Model::Host if self.for_nvidia().is_some() => "CUDA",
            Model::Host if self.links(&["libOpenCL."]) => "OpenCL",
            Model::Host if self.uses_amd_gpus() => "calls of ROCm's runtime",
            model => model.name(),
        }
    }

    /// Every program has GCC's note, from the C library's start-up files, so any other says more.
    fn producer(&self) -> Option<Producer> {
        let notes = self.module.comments();
        let naming = |word| notes.iter().find(|note| note.contains(word));
        let llvm =
            naming("flang version").or(naming("clang version")).filter(|_| !self.links(&["libgfortran."]));
        let gcc =
            || notes.iter().rfind(|note| note.starts_with("GCC: ")).map(|note| note.replacen(':', "", 1));
        match llvm {
            Some(note) => Some(Producer::parse(note)),
            None => gcc().map(|text| Producer { compiler: Compiler::Gcc, ..Producer::parse(&text) }),
        }
    }

    /// The command that builds a program like this one for debugging here.
    fn command(&self, model: Model) -> String {
        let producer = self.producer().unwrap_or_default();
        let is_fortran = self.module.fortran_main().is_some() || producer.text.contains("flang");
        let language = if is_fortran { 2 } else { usize::from(self.links(&["libstdc++.", "libc++."])) };
        let is_llvm = matches!(producer.compiler, Compiler::Llvm | Compiler::AmdLlvm);
        let compiler = match model {
            Model::Hip => "hipcc",
            _ if is_llvm && model != Model::OpenAcc => ["clang", "clang++", "flang"][language],
            _ => ["gcc", "g++", "gfortran"][language],
        };
        let prefix =
            if producer.compiler == Compiler::AmdLlvm && compiler.contains("lang") { "amd" } else { "" };
        let recipe =
            Recipe::find(compiler, model).expect("each of these compilers has a recipe for its models");
        recipe.command(&format!("{prefix}{compiler}"), &self.architecture(), producer.text.contains("Debian"))
    }

    /// The one to build for: that of a GPU here, or else one that it was built for.
    fn architecture(&self) -> String {
        let (held, present) = (self.held_architectures(), gpus::architectures());
        let served = present.iter().find(|gpu| held.iter().any(|code| gpus::runs_on(code, gpu)));
        served.or(present.first()).map(String::as_str).or(held.first().copied()).unwrap_or("ARCH").to_owned()
    }
}
