//! Asks the kernel's driver which of this machine's GPUs can be debugged.

use std::collections::BTreeSet;
use std::fs::{self, File};

const DEVICE: &str = "/dev/kfd";
const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";
const CAN_BE_DEBUGGED: u64 = 0x8000;

/// Names such as `gfx90a`. Empty if there is no driver, or this user may not use it.
pub fn architectures() -> BTreeSet<String> {
    if File::options().read(true).write(true).open(DEVICE).is_err() {
        return BTreeSet::new();
    }
    let nodes = (0..).map(|number| format!("{NODES}/{number}")).take_while(|node| fs::read_dir(node).is_ok());
    // The properties of a GPU that belongs to another job cannot be read.
    nodes.filter_map(|node| architecture(&fs::read_to_string(node + "/properties").ok()?)).collect()
}

fn architecture(properties: &str) -> Option<String> {
    let property = |name: &str| -> Option<u64> {
        properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
    };
    let version = property("gfx_target_version")?;
    let name = format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100);
    (property("capability")? & CAN_BE_DEBUGGED != 0).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::architecture;

    #[test]
    fn only_nodes_that_can_be_debugged_are_named() {
        let node = |version, capability| {
            architecture(&format!("capability2 0\ngfx_target_version {version}\ncapability {capability}\n"))
        };
        assert_eq!(node(90010, 0x8280).as_deref(), Some("gfx90a"));
        assert_eq!(node(90402, 0x8280).as_deref(), Some("gfx942"));
        assert_eq!(node(110000, 0x8280).as_deref(), Some("gfx1100"));
        assert_eq!(node(80003, 0x280), None);
        assert_eq!(architecture("cpu_cores_count 8\ngfx_target_version 0\n"), None);
    }
}
