//! Whether AMD's debug library can be loaded, and whether it and the driver can debug each GPU.

use std::collections::BTreeMap;
use std::path::Path;

use wavebreak_api::{Check, Finding, Severity};
use wavebreak_dbgapi::{Library, LoadError, Version};

use super::gpus::{self, Gpu};

/// That of the library, and those of the GPUs.
pub fn findings(path: Option<&Path>, gpus: &[Gpu]) -> (Finding, Vec<Finding>) {
    let library = Library::load(path);
    let own = match &library {
        Ok(library) => of_version(library.path(), library.version()),
        Err(error) => of_error(error),
    };
    let is_known = |gpu: &Gpu| {
        let machine = wavebreak_symbols::gpu_machine(&gpu.architecture);
        library
            .as_ref()
            .ok()
            .zip(machine)
            .is_none_or(|(library, machine)| library.architecture_of_elf(machine).is_ok())
    };
    (own, of_gpus(gpus, is_known))
}

fn of_version(path: &Path, version: Version) -> Finding {
    let text = format!("{} is version {version}", path.display());
    if version.is_checked() {
        return Check::DebugLibrary.ok(text);
    }
    Check::DebugLibrary.warning(
        format!("{text}, but this wavebreak was written for up to 0.{}", Version::NEWEST_CHECKED_MINOR),
        "if GPU debugging goes wrong, update wavebreak, or give an older library with --dbgapi PATH",
    )
}

/// The error's own line has the cause before a semicolon, and the way out after it.
fn of_error(error: &LoadError) -> Finding {
    let line = error.to_string();
    let line = line.trim_start_matches("No GPU debugging: ").trim_end_matches('.');
    let (cause, fix) = line.rsplit_once("; ").unwrap_or((line, "give another with --dbgapi PATH"));
    Check::DebugLibrary.blocker(cause, fix)
}

fn of_gpus(gpus: &[Gpu], is_known: impl Fn(&Gpu) -> bool) -> Vec<Finding> {
    let mut alike = BTreeMap::new();
    for gpu in gpus {
        alike
            .entry((&gpu.architecture, gpu.has_debug_traps, gpu.has_debug_firmware))
            .or_insert((gpu, 0))
            .1 += 1;
    }
    let mut findings: Vec<_> =
        alike.into_values().map(|(gpu, count)| of_gpu(gpu, count, is_known(gpu))).collect();
    // A built-in graphics unit beside the real thing blocks nothing.
    if findings.iter().any(|finding| finding.severity == Severity::Ok) {
        findings.iter_mut().for_each(|finding| finding.severity = finding.severity.min(Severity::Warning));
    }
    if gpus.is_empty() {
        findings.push(
            Check::Gpu.blocker("no AMD GPU is in sight", "use a machine, or ask for a job, that has one"),
        );
    }
    let misnamed = gpus::overridden().filter(|name| gpus.iter().any(|gpu| gpu.architecture != *name));
    findings.extend(misnamed.map(|name| {
        let text =
            format!("{} has the runtime take each GPU for {name}, but not the debug library", gpus::OVERRIDE);
        Check::Gpu
            .warning(text, format!("run `unset {}`, and build for the real architecture", gpus::OVERRIDE))
    }));
    findings
}

fn of_gpu(gpu: &Gpu, count: usize, is_known: bool) -> Finding {
    let name =
        if count == 1 { gpu.architecture.clone() } else { format!("{} ({count} of them)", gpu.architecture) };
    if !gpu.has_debug_traps {
        let fix = "install Linux 6.5 or later; a GPU before gfx900 cannot be debugged at all";
        Check::Gpu.blocker(format!("the driver cannot debug {name}"), fix)
    } else if !gpu.has_debug_firmware {
        let fix = "update the package linux-firmware, or amdgpu-dkms-firmware, and reboot";
        Check::Gpu.blocker(format!("the firmware of {name} is too old for debugging"), fix)
    } else if !is_known {
        let fix = "give the librocm-dbgapi of a newer ROCm with --dbgapi PATH";
        Check::Gpu.blocker(format!("the debug library does not know {name}"), fix)
    } else {
        Check::Gpu.ok(format!("{name} can be debugged"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_that_is_newer_than_we_know_is_said_to_be() {
        let severity = |minor| of_version(Path::new("lib"), Version { major: 0, minor, patch: 1 }).severity;
        assert_eq!([83, 84].map(severity), [Severity::Ok, Severity::Warning]);
    }

    #[test]
    fn a_gpu_that_cannot_be_debugged_blocks_only_when_there_is_no_other() {
        let gpu = |version: u32, capability: u32| {
            Gpu::described_by(&format!("gfx_target_version {version}\ncapability {capability}\n")).unwrap()
        };
        let (good, old_firmware) = (gpu(90402, 0x2000_8000), gpu(100306, 0x8000));
        let lines = |gpus: &[Gpu], is_known: bool| -> Vec<_> {
            of_gpus(gpus, |_| is_known)
                .into_iter()
                .map(|it| format!("{:?}: {}", it.severity, it.text))
                .collect()
        };
        assert_eq!(
            lines(&[good.clone(), old_firmware, good.clone()], true),
            [
                "Warning: the firmware of gfx1036 is too old for debugging",
                "Ok: gfx942 (2 of them) can be debugged"
            ]
        );
        assert_eq!(lines(&[good], false), ["Blocker: the debug library does not know gfx942"]);
    }
}
