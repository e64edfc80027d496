//! The driver's files in sysfs, kept in a temporary directory.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

use crate::Architecture;
use crate::hardware::{self, Hardware};

const ROOTS: [&str; 2] = ["/sys/devices/virtual/kfd/kfd/topology", "/sys/class/kfd/kfd/topology"];
/// rocminfo asks here whether the driver is loaded.
const MODULE_STATE: &str = "/sys/module/amdgpu/initstate";

const CPU_NODE: usize = 0;
const SYSTEM_HEAP: u64 = 0;
/// VRAM that the host can map, as with a large BAR. The runtime then loads code by plain stores.
const PUBLIC_VRAM_HEAP: u64 = 1;
const PCI_EXPRESS: u64 = 2;
const GPU_DATA_CACHE: u64 = 9;

pub struct Topology {
    directory: TempDir,
}

impl Topology {
    pub fn create(hardware: &Hardware) -> io::Result<Topology> {
        let topology = Topology { directory: TempDir::with_prefix("wavebreak-sim-")? };
        topology.write("initstate", "live\n")?;
        topology.write("generation_id", "1\n")?;
        topology.write_table(
            "system_properties",
            &[("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)],
        )?;
        topology.write_cpu(hardware)?;
        for gpu in 0..hardware.gpus {
            topology.write_gpu(hardware, gpu)?;
        }
        Ok(topology)
    }

    /// The file that stands in for `path`, if `path` is the driver's.
    pub fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        if path == Path::new(MODULE_STATE) {
            return Some(self.directory.path().join("initstate"));
        }
        let rest = ROOTS.iter().find_map(|root| path.strip_prefix(root).ok())?;
        let stays_inside = rest.components().all(|part| part != Component::ParentDir);
        stays_inside.then(|| self.directory.path().join(rest))
    }

    fn write_cpu(&self, hardware: &Hardware) -> io::Result<()> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let memory = nix::sys::sysinfo::sysinfo()?.ram_total();
        self.write("nodes/0/gpu_id", "0\n")?;
        self.write_table(
            "nodes/0/properties",
            &[
                ("cpu_cores_count", cores as u64),
                ("simd_count", 0),
                ("mem_banks_count", 1),
                ("caches_count", 0),
                ("io_links_count", hardware.gpus as u64),
            ],
        )?;
        self.write_memory_bank(CPU_NODE, SYSTEM_HEAP, memory)?;
        (0..hardware.gpus).try_for_each(|gpu| self.write_link(CPU_NODE, gpu, 1 + gpu))
    }

    fn write_gpu(&self, hardware: &Hardware, gpu: usize) -> io::Result<()> {
        let node = 1 + gpu;
        self.write(&format!("nodes/{node}/gpu_id"), &format!("{}\n", hardware::gpu_id(gpu)))?;
        let properties = gpu_properties(hardware, gpu).map(|(name, value)| (name, value.into()));
        self.write_table(&format!("nodes/{node}/properties"), &properties)?;
        self.write_memory_bank(node, PUBLIC_VRAM_HEAP, hardware::VRAM_BYTES)?;
        for (index, kilobytes) in [(0, 16), (1, 8192)] {
            self.write_table(
                &format!("nodes/{node}/caches/{index}/properties"),
                &[
                    ("level", index + 1),
                    ("size", kilobytes),
                    ("cache_line_size", 64),
                    ("type", GPU_DATA_CACHE),
                ],
            )?;
        }
        self.write_link(node, 0, CPU_NODE)
    }

    fn write_memory_bank(&self, node: usize, heap: u64, bytes: u64) -> io::Result<()> {
        self.write_table(
            &format!("nodes/{node}/mem_banks/0/properties"),
            &[("heap_type", heap), ("size_in_bytes", bytes), ("width", 256), ("mem_clk_max", 1000)],
        )
    }

    fn write_link(&self, from: usize, index: usize, to: usize) -> io::Result<()> {
        self.write_table(
            &format!("nodes/{from}/io_links/{index}/properties"),
            &[
                ("type", PCI_EXPRESS),
                ("node_from", from as u64),
                ("node_to", to as u64),
                ("weight", 20),
                ("flags", 1),
            ],
        )
    }

    fn write_table(&self, name: &str, rows: &[(&str, u64)]) -> io::Result<()> {
        let lines: Vec<_> = rows.iter().map(|(key, value)| format!("{key} {value}\n")).collect();
        self.write(name, &lines.concat())
    }

    fn write(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.directory.path()))?;
        fs::write(path, text)
    }
}

fn gpu_properties(hardware: &Hardware, gpu: usize) -> [(&'static str, u32); 27] {
    let model = hardware.model();
    [
        ("cpu_cores_count", 0),
        ("simd_count", hardware.simds()),
        ("mem_banks_count", 1),
        ("caches_count", 2),
        ("io_links_count", 1),
        ("max_waves_per_simd", hardware.waves_per_simd()),
        ("lds_size_in_kb", hardware::LDS_BYTES >> 10),
        ("num_gws", 64),
        ("wave_front_size", model.lanes),
        ("array_count", hardware.engines_per_die() * hardware.dies),
        ("simd_arrays_per_engine", 1),
        ("cu_per_simd_array", hardware.compute_units_per_die().div_ceil(hardware.engines_per_die())),
        ("simd_per_cu", model.simds_per_compute_unit),
        ("max_slots_scratch_cu", hardware::WAVES_PER_COMPUTE_UNIT),
        ("gfx_target_version", model.target_version),
        ("vendor_id", hardware::VENDOR_ID),
        ("device_id", model.device_id),
        ("location_id", hardware::location_id(gpu)),
        ("drm_render_minor", hardware::FIRST_RENDER_MINOR + gpu as u32),
        // Without copy queues the runtime copies and fills with kernels. On gfx942 it divides by this.
        ("num_sdma_engines", u32::from(hardware.architecture == Architecture::Gfx942)),
        ("num_sdma_queues_per_engine", 0),
        ("num_cp_queues", 24),
        ("max_engine_clk_fcompute", 1000),
        ("fw_version", hardware::FIRMWARE_VERSION),
        ("capability", hardware.capability()),
        ("debug_prop", hardware.debug_properties()),
        ("num_xcc", hardware.dies),
    ]
}
