//! The GPUs that the kernel's driver lists, and which code runs on them.

use std::fs;

const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";
const DEBUG_TRAPS: u64 = 0x8000;
const DEBUG_FIRMWARE: u64 = 0x2000_0000;
pub(super) const OVERRIDE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// Code for a generic architecture runs on each of these.
const FAMILIES: [(&str, &[&str]); 6] = [
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx940", "gfx941", "gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    (
        "gfx11-generic",
        &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"],
    ),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// Such as `gfx90a`.
    pub architecture: String,
    /// The driver can make its waves trap.
    pub has_debug_traps: bool,
    pub has_debug_firmware: bool,
    pub render_device: String,
}

/// Those that this job may see: the properties of another's cannot be read.
pub fn gpus() -> Vec<Gpu> {
    let nodes = (0..).map(|number| format!("{NODES}/{number}")).take_while(|node| fs::read_dir(node).is_ok());
    nodes.filter_map(|node| Gpu::described_by(&fs::read_to_string(node + "/properties").ok()?)).collect()
}

impl Gpu {
    /// `None` for a node that is a processor.
    pub(super) fn described_by(properties: &str) -> Option<Gpu> {
        let property = |name: &str| -> Option<u64> {
            properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
        };
        let (version, capability) =
            (property("gfx_target_version").filter(|it| *it != 0)?, property("capability")?);
        Some(Gpu {
            architecture: name(version / 10_000, version / 100 % 100, version % 100),
            has_debug_traps: capability & DEBUG_TRAPS != 0,
            has_debug_firmware: capability & DEBUG_FIRMWARE != 0,
            render_device: format!("/dev/dri/renderD{}", property("drm_render_minor").unwrap_or(0)),
        })
    }
}

fn name(major: u64, minor: u64, stepping: u64) -> String {
    format!("gfx{major}{minor:x}{stepping:x}")
}

/// The architecture that the user has told the runtime to take every GPU for.
pub(super) fn overridden() -> Option<String> {
    let version = std::env::var(OVERRIDE).ok()?;
    let parts: Vec<u64> = version.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [major, minor, stepping] = parts[..] else { return None };
    Some(name(major, minor, stepping))
}

/// What the runtime will want code for, each once.
pub(super) fn architectures() -> Vec<String> {
    let mut names: Vec<_> = gpus().into_iter().map(|gpu| overridden().unwrap_or(gpu.architecture)).collect();
    names.sort();
    names.dedup();
    names
}

pub(super) fn family(architecture: &str) -> Option<&'static str> {
    FAMILIES.iter().find(|(_, members)| members.contains(&architecture)).map(|(family, _)| *family)
}

pub(super) fn runs_on(code: &str, gpu: &str) -> bool {
    code == gpu || family(gpu) == Some(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_are_named_and_processors_left_out() {
        let node = |version, capability| {
            Gpu::described_by(&format!(
                "capability2 0\ngfx_target_version {version}\ncapability {capability}\n"
            ))
            .map(|gpu| (gpu.architecture, gpu.has_debug_traps))
        };
        assert_eq!(node(90010, 0x8280), Some(("gfx90a".into(), true)));
        assert_eq!(node(90402, 0x8280), Some(("gfx942".into(), true)));
        assert_eq!(node(110000, 0x8280), Some(("gfx1100".into(), true)));
        assert_eq!(node(80003, 0x280), Some(("gfx803".into(), false)));
        assert_eq!(node(0, 0), None);
    }

    #[test]
    fn generic_code_runs_only_within_its_family() {
        assert!(runs_on("gfx9-4-generic", "gfx942") && runs_on("gfx90a", "gfx90a"));
        assert!(!runs_on("gfx9-generic", "gfx90a") && !runs_on("gfx1100", "gfx1101"));
    }
}
