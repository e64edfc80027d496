//! How well host or device code is described: its lines, its variables, and whether it is optimised.

use wavebreak_api::{Check, Finding, Severity};
use wavebreak_symbols::{Compilation, Kernel, Module, Producer};

/// What the runtimes add to an image.
const RUNTIME_KERNELS: [&str; 4] = ["amdgcn.device.init", "amdgcn.device.fini", "_init_array", "_fini_array"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    NoLines,
    NoVariables,
    Optimised,
    Complete,
}

impl Quality {
    pub fn of(compilation: Option<&Compilation>) -> Quality {
        match compilation {
            None => Quality::NoLines,
            Some(compilation) if !compilation.has_variables => Quality::NoVariables,
            Some(compilation) if compilation.is_optimised => Quality::Optimised,
            Some(_) => Quality::Complete,
        }
    }

    /// `subject` is such as "the device code".
    pub fn finding(self, check: Check, subject: &str, fix: String) -> Finding {
        match self {
            Quality::NoLines => check.blocker(format!("{subject} has no lines and no variables"), fix),
            Quality::NoVariables => check.warning(format!("{subject} has lines but no variables"), fix),
            Quality::Optimised => check.warning(
                format!("{subject} is optimised, so variables go missing and steps jump about"),
                fix,
            ),
            Quality::Complete => check.ok(format!("{subject} has lines and variables, and is not optimised")),
        }
    }
}

/// What a compiler leaves out whatever its flags.
pub fn known_gap(check: Check, producer: &Producer) -> Option<Finding> {
    const LAST_FLANG_WITH_GAPS: u32 = 21;
    let version = producer.major_version;
    let gap = match check {
        Check::DeviceCode => "gives the arguments of a device procedure no place",
        _ => {
            "describes no named constants, renamed variables or character(len=*) arguments, and loses assumed-shape arguments with a lower bound"
        }
    };
    let fix = "copy what you want to see into a local variable, or build with gfortran";
    (producer.text.contains("flang") && version <= LAST_FLANG_WITH_GAPS)
        .then(|| check.warning(format!("flang {version} {gap}"), fix))
}

/// One finding for each quality among `parts`, which are `noun`s such as kernels, the worst first.
pub fn findings(check: Check, mut parts: Vec<Quality>, noun: &str, fix: &str) -> Vec<Finding> {
    parts.sort();
    let of_kind = |kind: &[Quality]| {
        let share = format!(" of {} of {} {noun}", kind.len(), parts.len());
        let subject = format!("the {}{}", check.title(), if kind.len() < parts.len() { &share } else { "" });
        let mut finding = kind[0].finding(check, &subject, fix.into());
        if kind.len() < parts.len() {
            finding.severity = finding.severity.min(Severity::Warning);
        }
        finding
    };
    parts.chunk_by(|left, right| left == right).map(of_kind).collect()
}

/// How each of the program's own kernels was compiled. An image also holds runtime code, with its own `-g`.
pub fn kernels(object: &Module) -> impl Iterator<Item = Option<Compilation>> {
    let is_own = |kernel: &&Kernel| !RUNTIME_KERNELS.contains(&kernel.linkage_name.as_str());
    let entries =
        object.kernels().iter().filter(is_own).filter_map(|kernel| object.symbol_named(&kernel.linkage_name));
    entries.map(|symbol| object.compilation_at(symbol.address))
}
