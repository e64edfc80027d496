//! The shape of the simulated machine: what the user asks for, and what follows from it.

use anyhow::{Context, Result, ensure};
use nix::time::{ClockId, clock_gettime};
use wavebreak_isa::{Architecture, WATCHPOINTS};

/// As many as the dies of an MI300X have; it uses 304 of them.
const MAX_COMPUTE_UNITS: u32 = 320;
const MAX_GPUS: u32 = 8;

pub const WAVES_PER_COMPUTE_UNIT: u32 = 32;
pub const LDS_BYTES: u32 = 64 << 10;
pub const VRAM_BYTES: u64 = 16 << 30;
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;
pub const VENDOR_ID: u32 = 0x1002;
pub const FIRMWARE_VERSION: u32 = 100;
pub const FIRST_RENDER_MINOR: u32 = 128;
pub const CLOCK_KILOHERTZ: u32 = 100_000;

/// The save area has nine bits for a wave's scratch slot in its engine, and two for the engine.
const COMPUTE_UNITS_PER_ENGINE: u32 = 512 / WAVES_PER_COMPUTE_UNIT;
const COMPUTE_UNITS_PER_DIE: u32 = 4 * COMPUTE_UNITS_PER_ENGINE;
const FIRST_GPU_ID: u32 = 4200;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub architecture: Architecture,
    pub gpus: u32,
    /// In each GPU.
    pub compute_units: u32,
    /// Report faults late, wake the debugger late, and forget the coordinates of waves older than an attach.
    pub unkind: bool,
    /// Shuffles the order in which waves run.
    pub seed: Option<u64>,
}

impl Default for Options {
    fn default() -> Options {
        Options { architecture: Architecture::Gfx90a, gpus: 1, compute_units: 8, unkind: false, seed: None }
    }
}

/// Options that have been checked. All GPUs are alike.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub architecture: Architecture,
    pub gpus: usize,
    pub compute_units: u32,
    /// AMD calls them XCCs. Each has a save area and a share of scratch memory of its own.
    pub dies: u32,
    pub unkind: bool,
    pub seed: Option<u64>,
}

/// What sets one architecture's product apart.
pub struct Model {
    pub target_version: u32,
    pub device_id: u32,
    pub revision: u32,
    pub family: u32,
    pub lanes: u32,
    pub simds_per_compute_unit: u32,
    pub vgpr_bytes_per_compute_unit: u32,
    pub precise_memory: bool,
    lowest_watch_bit: u32,
}

const MI210: Model = Model {
    target_version: 90010,
    device_id: 0x740f,
    revision: 0x02,
    family: 141,
    lanes: 64,
    simds_per_compute_unit: 4,
    vgpr_bytes_per_compute_unit: 512 << 10,
    precise_memory: true,
    lowest_watch_bit: 6,
};
const MI300X: Model =
    Model { target_version: 90402, device_id: 0x74a1, revision: 0, lowest_watch_bit: 7, ..MI210 };
const RX7900: Model = Model {
    target_version: 110000,
    device_id: 0x744c,
    revision: 0xc8,
    family: 145,
    lanes: 32,
    simds_per_compute_unit: 2,
    vgpr_bytes_per_compute_unit: 384 << 10,
    precise_memory: false,
    lowest_watch_bit: 7,
};

impl Hardware {
    pub fn new(options: Options) -> Result<Hardware> {
        let Options { architecture, gpus, compute_units, unkind, seed } = options;
        ensure!((1..=MAX_GPUS).contains(&gpus), "--gpus takes 1 to {MAX_GPUS}, not {gpus}");
        ensure!(
            (1..=MAX_COMPUTE_UNITS).contains(&compute_units),
            "--cus takes 1 to {MAX_COMPUTE_UNITS}, not {compute_units}"
        );
        ensure!(
            architecture.is_gfx9() || compute_units % 2 == 0,
            "the compute units of a {architecture} come in pairs; give --cus an even number"
        );
        let dies = [1, 2, 4, 8]
            .into_iter()
            .find(|dies| compute_units % dies == 0 && compute_units / dies <= COMPUTE_UNITS_PER_DIE)
            .with_context(|| {
                format!("{compute_units} compute units do not make equal dies; give --cus a multiple of 8")
            })?;
        let seed = seed.or(unkind.then_some(0));
        Ok(Hardware { architecture, gpus: gpus as usize, compute_units, dies, unkind, seed })
    }

    pub fn model(&self) -> &'static Model {
        match self.architecture {
            Architecture::Gfx90a => &MI210,
            Architecture::Gfx942 => &MI300X,
            Architecture::Gfx1100 => &RX7900,
        }
    }

    pub fn compute_units_per_die(&self) -> u32 {
        self.compute_units / self.dies
    }

    /// A power of two, because the runtime shares scratch slots equally among the engines.
    pub fn engines_per_die(&self) -> u32 {
        self.compute_units_per_die().div_ceil(COMPUTE_UNITS_PER_ENGINE).next_power_of_two()
    }

    pub fn simds(&self) -> u32 {
        self.compute_units * self.model().simds_per_compute_unit
    }

    pub fn waves_per_simd(&self) -> u32 {
        WAVES_PER_COMPUTE_UNIT / self.model().simds_per_compute_unit
    }

    /// The GPU that the driver's interface calls `id`.
    pub fn gpu_with_id(&self, id: u32) -> Option<usize> {
        (0..self.gpus).find(|&gpu| gpu_id(gpu) == id)
    }

    /// The `HSA_CAP_*` bits of `kfd_sysfs.h`.
    pub fn capability(&self) -> u32 {
        const WATCH: u32 = 0x80 | WATCHPOINTS.ilog2() << 8;
        const AQL_DOORBELLS: u32 = 2 << 12;
        const DEBUG: u32 = 0x8000;
        const TRAP_OVERRIDE: u32 = 0x1_0000;
        const LAUNCH_MODE: u32 = 0x2_0000;
        const PRECISE_MEMORY: u32 = 0x4_0000;
        const SRAM_ECC: u32 = 0x400_0000;
        const DEBUG_FIRMWARE: u32 = 0x2000_0000;
        let precise_memory = if self.model().precise_memory { PRECISE_MEMORY } else { 0 };
        let ecc = if self.architecture.is_gfx9() { SRAM_ECC } else { 0 };
        WATCH | AQL_DOORBELLS | DEBUG | TRAP_OVERRIDE | LAUNCH_MODE | DEBUG_FIRMWARE | precise_memory | ecc
    }

    /// The `HSA_DBG_*` bits of `kfd_sysfs.h`.
    pub fn debug_properties(&self) -> u32 {
        const HIGHEST_WATCH_BIT: u32 = 29;
        const COORDINATES_ALWAYS_VALID: u32 = 0x400;
        let coordinates = if self.unkind { 0 } else { COORDINATES_ALWAYS_VALID };
        self.model().lowest_watch_bit | HIGHEST_WATCH_BIT << 4 | coordinates
    }
}

pub fn gpu_id(gpu: usize) -> u32 {
    FIRST_GPU_ID + gpu as u32
}

/// The PCI bus, device and function.
pub fn location_id(gpu: usize) -> u32 {
    (3 + gpu as u32) << 8
}

/// The clock that the runtime compares GPU time stamps with.
pub fn system_nanoseconds() -> u64 {
    clock_gettime(ClockId::CLOCK_BOOTTIME).map_or(0, |time| std::time::Duration::from(time).as_nanos() as u64)
}

pub fn gpu_clock() -> u64 {
    system_nanoseconds() / u64::from(1_000_000 / CLOCK_KILOHERTZ)
}
