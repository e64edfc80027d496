//! Kernels that a program builds while it runs, with OpenCL or hiprtc: their options and their sources.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use wavebreak_api::{KernelBuilds, LaunchSpec, PlaceSpec, SourceFile};
use wavebreak_symbols::{Module, ModuleMap, TransientSource};

use crate::calls::ReturnedCall;

/// A variable whose options a runtime adds to those of each build.
struct Appended {
    variable: &'static str,
    for_debug_information: &'static str,
    against_optimisation: &'static str,
}

const APPENDED: [Appended; 2] = [
    Appended {
        variable: "AMD_OCL_BUILD_OPTIONS_APPEND",
        for_debug_information: "-g -Wf,-gembed-source",
        // C emits no code for an `inline` function, so a program would not link unless it is still inlined.
        against_optimisation: "-O0 -Wf,-Dinline=__attribute__((always_inline))inline",
    },
    Appended {
        variable: "HIPRTC_COMPILE_OPTIONS_APPEND",
        for_debug_information: "-g -gembed-source",
        against_optimisation: "-O0",
    },
];

const BUILDING_FUNCTIONS: [&str; 3] = ["clBuildProgram", "clCompileProgram", "hiprtcCompileProgram"];
const BUILDING_LIBRARIES: [&str; 3] = ["/libOpenCL.", "/libamdocl64.", "/libhiprtc."];

/// What OpenCL calls every source; hiprtc adds six letters for one that was given no name.
const NAMELESS: &str = "CompileSource";
/// No such directory exists. Below it each text has its own, since front ends tell files by their paths.
const DIRECTORY: &str = "/built-at-run-time";

/// Adds our options before those that the user has in the same variables, which thus win.
pub fn arrange_debug_information(
    spec: &mut LaunchSpec,
    builds: KernelBuilds,
    has_breakpoints: bool,
) -> RunTimeSources {
    let stays_optimised = match builds {
        KernelBuilds::Untouched => return RunTimeSources::default(),
        KernelBuilds::Auto => !has_breakpoints && !spec.stop_at_entry,
        KernelBuilds::Optimized => true,
        KernelBuilds::Unoptimized => false,
    };
    for Appended { variable, for_debug_information, against_optimisation } in APPENDED {
        let changed = spec.environment.iter().rfind(|(name, _)| name == variable);
        let users = changed.map_or_else(|| std::env::var(variable).ok(), |(_, value)| value.clone());
        let ours = [Some(for_debug_information), (!stays_optimised).then_some(against_optimisation)];
        let options: Vec<&str> = ours.into_iter().chain([users.as_deref()]).flatten().collect();
        spec.environment.push((variable.into(), Some(options.join(" "))));
    }
    RunTimeSources { are_unoptimised: !stays_optimised, ..RunTimeSources::default() }
}

/// Whether kernels may yet appear that no file of the program holds.
pub fn builds_kernels(modules: &ModuleMap) -> bool {
    let is_builder = |name: &str| BUILDING_LIBRARIES.iter().any(|library| name.contains(library));
    let calls_builder = |program: &Module| BUILDING_FUNCTIONS.iter().any(|name| program.imports(name));
    modules.iter().any(|loaded| is_builder(&loaded.name))
        || modules.program().is_some_and(|program| calls_builder(&program.module))
}

/// Whether a place that matches nothing now could be in a kernel that the program is yet to build.
pub fn may_be_built(place: &PlaceSpec, modules: &ModuleMap) -> bool {
    let is_unknown = |file| modules.iter().all(|loaded| loaded.module.find_source_file(file).is_none());
    builds_kernels(modules)
        && match place {
            PlaceSpec::Function { file: None, .. } => true,
            PlaceSpec::Function { file: Some(file), .. } | PlaceSpec::Line { file, .. } => is_unknown(file),
            PlaceSpec::Address { .. } => false,
        }
}

/// The strings that were built in this run, as files. They stay when the program has ended.
#[derive(Default)]
pub struct RunTimeSources {
    /// By the text's MD5, which the debug information has even without the text, and any name given.
    known: BTreeMap<([u8; 16], Option<String>), Source>,
    nameless: usize,
    are_unoptimised: bool,
}

struct Source {
    file: SourceFile,
    text: Option<Arc<str>>,
}

impl RunTimeSources {
    /// Some code compiles only when it is optimised, such as OpenCL's scans on a Radeon.
    pub fn warning_about(&self, call: &ReturnedCall) -> Option<String> {
        let name = call.function.name;
        (self.are_unoptimised && call.result != 0 && BUILDING_FUNCTIONS.contains(&name)).then(|| {
            format!(
                "{name} has failed, with -O0 added to its options.  If it succeeds without the debugger, \
                 \"set kernel-builds optimized\"."
            )
        })
    }

    /// Gives lasting names to the sources of a code object that has just been loaded.
    pub fn adopt(&mut self, module: &Module) {
        module.rename_transient_sources(|TransientSource { path, name, md5, text }| {
            // With AMD_COMGR_SAVE_TEMPS the file is still there.
            let text = text.or_else(|| path.is_file().then(|| std::fs::read_to_string(&path).ok())?);
            let md5 = md5.or_else(|| Some(md5::compute(text.as_ref()?).0))?;
            let extension = if name == NAMELESS { "cl" } else { "hip" };
            Some(self.add(md5, Some(name).filter(|name| !name.starts_with(NAMELESS)), extension, text))
        });
    }

    /// For a text that the program has given to OpenCL, and may not have built yet.
    pub fn add_opencl(&mut self, text: &[u8]) -> SourceFile {
        self.add(md5::compute(text).0, None, "cl", Some(String::from_utf8_lossy(text).into()))
    }

    pub fn add_hiprtc(&mut self, text: &[u8], name: String) {
        let name = Some(name).filter(|name| !name.is_empty());
        self.add(md5::compute(text).0, name, "hip", Some(String::from_utf8_lossy(text).into()));
    }

    /// A text without a name is `program1.cl` if it is the first such, and so in every run.
    fn add(
        &mut self,
        md5: [u8; 16],
        name: Option<String>,
        extension: &str,
        text: Option<String>,
    ) -> SourceFile {
        let source = self.known.entry((md5, name.clone())).or_insert_with(|| {
            let name = name.unwrap_or_else(|| {
                self.nameless += 1;
                format!("program{}.{extension}", self.nameless)
            });
            let directory = format!("{:02x}{:02x}{:02x}{:02x}", md5[0], md5[1], md5[2], md5[3]);
            Source {
                file: SourceFile {
                    path: Path::new(DIRECTORY).join(directory).join(name.trim_start_matches('/')),
                    name,
                },
                text: None,
            }
        });
        source.text = source.text.take().or(text.map(Arc::from));
        source.file.clone()
    }

    /// By its name, or by any tail of its path.
    pub fn find(&self, tail: &str) -> Option<SourceFile> {
        self.known.values().map(|source| &source.file).find(|file| file.path.ends_with(tail)).cloned()
    }

    /// `None` for a file that is none of these.
    pub fn text(&self, file: &SourceFile) -> Option<Result<Arc<str>>> {
        let source = self.known.values().find(|source| source.file.path == file.path)?;
        Some(source.text.clone().with_context(|| {
            format!(
                "{} was a string in the program, and was built without -gembed-source; \
                 \"set kernel-builds auto\" and \"run\" add that.",
                file.name
            )
        }))
    }
}
