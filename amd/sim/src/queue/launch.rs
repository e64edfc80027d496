//! How the waves of a dispatch start: "Initial Kernel Execution State" in LLVM's AMDGPU guide.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use bytemuck::{Pod, Zeroable};
use wavebreak_isa::wave::{MAX_LANES, mode, sgpr, status};
use wavebreak_isa::{Architecture, Lanes, Wave, WaveSize};

use super::Interrupt;
use super::conditions::{Conditions, LaunchMode};
use super::packet::DispatchPacket;
use super::scratch::Scratch;
use super::work_group::{Member, Progress, WorkGroup};
use crate::abi::{exception, structures};
use crate::hardware::{Hardware, LDS_BYTES, WAVES_PER_COMPUTE_UNIT};
use crate::memory::AddressSpace;

/// A kernel whose arguments are preloaded begins with this much code for firmware that cannot do it.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;
const MAX_WORK_GROUP_SIZE: u64 = 1024;
pub const LDS_GRANULE: usize = 512;
/// What an unkind GPU leaves in registers and LDS that nothing has written.
const JUNK: u8 = 0xa5;

structures! {
    KernelDescriptor { sizes: [u32; 4], entry_offset: u64, reserved: [u32; 5], rsrc3: u32, rsrc1: u32, rsrc2: u32, properties: u64 }
}

fn bits(word: u32, lowest: u32, count: u32) -> u32 {
    word >> lowest & ((1 << count) - 1)
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// A valid dispatch packet, and the kernel descriptor that it names.
pub struct Kernel {
    pub packet: DispatchPacket,
    pub wave_size: WaveSize,
    /// With the AGPRs.
    pub vgprs: usize,
    pub first_agpr: usize,
    descriptor: KernelDescriptor,
    /// The words of its arguments that it wants in SGPRs.
    preloaded: Vec<u32>,
}

impl Kernel {
    pub fn read(
        space: &AddressSpace,
        architecture: Architecture,
        packet: DispatchPacket,
    ) -> Result<Kernel, Interrupt> {
        let require =
            |holds: bool, exception| if holds { Ok(()) } else { Err(Interrupt::Exceptions(exception)) };
        let group_size = packet.group_size.into_iter().map(u64::from).product();
        require(packet.dimensions & 3 != 0, exception::BAD_DIMENSIONS)?;
        require((1..=MAX_WORK_GROUP_SIZE).contains(&group_size), exception::BAD_WORK_GROUP_SIZE)?;
        require(packet.lds_bytes <= LDS_BYTES, exception::BAD_LDS_SIZE)?;
        require(packet.kernel != 0, exception::BAD_CODE)?;

        let descriptor: KernelDescriptor = space.get(packet.kernel)?;
        let is_wave32 = !architecture.is_gfx9() && bits(descriptor.properties as u32, 10, 1) != 0;
        let wave_size = if is_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let granule = if architecture.is_gfx9() || is_wave32 { 8 } else { 4 };
        let vgprs = (bits(descriptor.rsrc1, 0, 6) as usize + 1) * granule;
        let first_agpr =
            if architecture.is_gfx9() { (bits(descriptor.rsrc3, 0, 6) as usize + 1) * 4 } else { vgprs };
        require(first_agpr <= vgprs, exception::BAD_REGISTER_COUNT)?;
        let preload = (descriptor.properties >> 16) as u32;
        let (count, first) = (bits(preload, 0, 7), bits(preload, 7, 9));
        let word = |index| space.get(packet.arguments.wrapping_add(4 * u64::from(index)));
        let preloaded = (first..first + count).map(word).collect::<Result<_, _>>()?;
        Ok(Kernel { packet, wave_size, vgprs, first_agpr, descriptor, preloaded })
    }

    fn first_pc(&self) -> u64 {
        let skipped = if self.preloaded.is_empty() { 0 } else { PRELOAD_PROLOGUE_BYTES };
        self.packet.kernel.wrapping_add(self.descriptor.entry_offset).wrapping_add(skipped)
    }

    pub fn vgpr_blocks_less_one(&self) -> u32 {
        bits(self.descriptor.rsrc1, 0, 6)
    }

    pub fn lds_bytes(&self) -> usize {
        (self.packet.lds_bytes as usize).next_multiple_of(LDS_GRANULE)
    }

    pub fn vgpr_bytes(&self) -> usize {
        self.vgprs * self.wave_size.lanes() * 4
    }

    fn group_shape(&self) -> [u32; 3] {
        self.packet.group_size.map(u32::from)
    }

    fn mode(&self) -> u32 {
        const FP16_OVERFLOW: u32 = 1 << 23;
        let KernelDescriptor { rsrc1, rsrc2, .. } = self.descriptor;
        let flag = |bit, flag| bits(rsrc1, bit, 1) * flag;
        let flags = flag(21, mode::DX10_CLAMP) | flag(23, mode::IEEE) | flag(26, FP16_OVERFLOW);
        bits(rsrc1, 12, 8) | flags | bits(rsrc2, 24, 7) << mode::EXCEPTIONS_SHIFT
    }

    /// The SGPRs that are the same in all waves.
    fn user_sgprs(&self, scratch: &Scratch, origin: &Origin) -> Vec<u32> {
        let offered: [&[u32]; 7] = [
            &scratch.resource,
            &halves(origin.packet),
            &halves(origin.queue),
            &halves(self.packet.arguments),
            &halves(origin.index),
            &halves(scratch.base),
            &[self.packet.private_bytes],
        ];
        let wanted = offered.iter().enumerate().filter(|(bit, _)| self.descriptor.properties >> bit & 1 != 0);
        let mut sgprs: Vec<u32> = wanted.flat_map(|(_, values)| values.iter().copied()).collect();
        sgprs.extend(&self.preloaded);
        sgprs.resize(bits(self.descriptor.rsrc2, 1, 5) as usize, 0);
        sgprs
    }

    /// EXEC and v0 for each wave of a work-group of this shape.
    fn work_items(&self, [width, height, depth]: [u32; 3]) -> Vec<(u64, Lanes)> {
        let dimensions_wanted = 1 + bits(self.descriptor.rsrc2, 11, 2).min(2);
        let pack = |item: u32| {
            let packed = (item % width) | (item / width % height) << 10 | (item / width / height) << 20;
            bits(packed, 0, 10 * dimensions_wanted)
        };
        let items: Vec<u32> = (0..width * height * depth).map(pack).collect();
        let wave = |items: &[u32]| {
            let mut v0 = Lanes::ZERO;
            v0[..items.len()].copy_from_slice(items);
            (u64::MAX >> (MAX_LANES - items.len()), v0)
        };
        items.chunks(self.wave_size.lanes()).map(wave).collect()
    }
}

/// Where a dispatch comes from.
pub struct Origin {
    pub queue: u64,
    pub doorbell_id: u32,
    pub packet: u64,
    pub index: u64,
    pub place_in_ring: u32,
}

/// The part of a dispatch that the workers share.
pub struct Launch {
    pub hardware: Hardware,
    pub space: Arc<AddressSpace>,
    pub kernel: Kernel,
    pub scratch: Scratch,
    pub origin: Origin,
    /// Turns should end as soon as they can.
    pub recalled: AtomicBool,
    /// Counts every arrival at the barrier of a cooperative launch.
    pub grid_arrivals: AtomicU64,
    next_group: AtomicU64,
    groups: [u64; 3],
    user_sgprs: Vec<u32>,
    whole_group: Vec<(u64, Lanes)>,
}

impl Launch {
    pub fn new(
        hardware: Hardware,
        space: Arc<AddressSpace>,
        kernel: Kernel,
        scratch: Scratch,
        origin: Origin,
    ) -> Launch {
        let shape = kernel.group_shape();
        Launch {
            groups: std::array::from_fn(|axis| kernel.packet.grid_size[axis].div_ceil(shape[axis]).into()),
            user_sgprs: kernel.user_sgprs(&scratch, &origin),
            whole_group: kernel.work_items(shape),
            recalled: AtomicBool::new(false),
            grid_arrivals: AtomicU64::new(0),
            next_group: AtomicU64::new(0),
            hardware,
            space,
            kernel,
            scratch,
            origin,
        }
    }

    pub fn waves_per_group(&self) -> u32 {
        self.whole_group.len() as u32
    }

    /// How many work-groups fit on the GPU at once. This also keeps them within the runtime's save area.
    pub fn places(&self) -> u32 {
        let units = self.hardware.compute_units_per_die();
        let by_registers =
            units * self.hardware.model().vgpr_bytes_per_compute_unit / self.kernel.vgpr_bytes() as u32;
        let by_scratch = match self.scratch.slots_per_engine {
            0 => u32::MAX,
            slots => slots * self.hardware.engines_per_die(),
        };
        let waves = (units * WAVES_PER_COMPUTE_UNIT).min(by_registers).min(by_scratch);
        let by_lds =
            LDS_BYTES.checked_div(self.kernel.lds_bytes() as u32).map_or(u32::MAX, |groups| groups * units);
        (waves / self.waves_per_group()).min(by_lds).max(1) * self.hardware.dies
    }

    pub fn die_of(&self, group: &WorkGroup) -> u32 {
        group.place % self.hardware.dies
    }

    /// The scratch slot, within its die, of a wave of the work-group at `place`.
    pub fn slot_of(&self, place: u32, wave: usize) -> u32 {
        place / self.hardware.dies * self.waves_per_group() + wave as u32
    }

    fn group_count(&self) -> u64 {
        self.groups.into_iter().fold(1, u64::saturating_mul)
    }

    pub fn has_groups_left(&self) -> bool {
        self.next_group.load(Ordering::Relaxed) < self.group_count()
    }

    /// Launches the next work-group in the place of `group`, which is vacant, and tells whether there was one.
    pub fn start_next(&self, group: &mut WorkGroup, conditions: &Conditions) -> bool {
        group.index = self.next_group.fetch_add(1, Ordering::Relaxed);
        if group.index >= self.group_count() {
            return false;
        }
        if group.members.is_empty() {
            self.allocate(group);
        }
        let [across, down, _] = self.groups;
        let id = [group.index % across, group.index / across % down, group.index / across / down]
            .map(|id| id as u32);
        let whole = self.kernel.group_shape();
        let shape = std::array::from_fn(|axis| {
            whole[axis].min(self.kernel.packet.grid_size[axis] - id[axis] * whole[axis])
        });
        let work_items = if shape == whole { &self.whole_group } else { &self.kernel.work_items(shape) };

        let die = self.die_of(group);
        for (number, (member, (exec, v0))) in group.members.iter_mut().zip(work_items).enumerate() {
            member.progress = Progress::Going;
            let wave = &mut member.wave;
            self.reset(wave, conditions);
            wave.set_sgpr_pair(sgpr::EXEC, *exec);
            wave.vgprs[0] = *v0;
            let scratch_offset = self.scratch.offset_of(die, self.slot_of(group.place, number));
            self.set_system_sgprs(
                wave,
                id,
                u32::from(number == 0) << 31 | work_items.len() as u32,
                scratch_offset,
            );
            if conditions.records_coordinates {
                self.record_coordinates(wave, id, number as u32);
            }
        }
        true
    }

    fn allocate(&self, group: &mut WorkGroup) {
        let filling = if self.hardware.unkind { JUNK } else { 0 };
        let mut wave = Wave::new(self.hardware.architecture, self.kernel.wave_size, self.kernel.vgprs);
        wave.vgprs.fill(Lanes([u32::from_ne_bytes([filling; 4]); MAX_LANES]));
        wave.first_agpr = self.kernel.first_agpr;
        wave.hardware_id = self.hardware_id(group.place);
        group
            .members
            .resize_with(self.whole_group.len(), || Member { wave: wave.clone(), progress: Progress::Ended });
        group.lds = vec![filling; self.kernel.lds_bytes()];
    }

    /// The engine and the compute unit, or on gfx11 the pair of them.
    fn hardware_id(&self, place: u32) -> u32 {
        let unit = place / self.hardware.dies % self.hardware.compute_units_per_die();
        let engines = self.hardware.engines_per_die();
        let (engine, unit) = (unit % engines, unit / engines);
        if self.hardware.architecture.is_gfx9() {
            engine << 13 | unit << 8
        } else {
            engine << 18 | (unit / 2) << 10
        }
    }

    fn reset(&self, wave: &mut Wave, conditions: &Conditions) {
        let (halt, step) = match conditions.debug.launch_mode {
            LaunchMode::Running => (0, 0),
            LaunchMode::Halted => (status::HALT, 0),
            LaunchMode::Stepping => (0, mode::SINGLE_STEP),
        };
        wave.pc = self.kernel.first_pc();
        wave.status = status::TRAP_ENABLED | halt;
        wave.mode = self.kernel.mode() | conditions.debug.traps << mode::EXCEPTIONS_SHIFT | step;
        wave.trapsts = 0;
        wave.step_pending = false;
        wave.sgprs.fill(0);
        wave.sgprs[..self.user_sgprs.len()].copy_from_slice(&self.user_sgprs);
    }

    fn set_system_sgprs(&self, wave: &mut Wave, [x, y, z]: [u32; 3], group_info: u32, scratch_offset: u64) {
        let is_wanted = |bit| bits(self.kernel.descriptor.rsrc2, bit, 1) != 0;
        let mut next = self.user_sgprs.len();
        for (bit, value) in [(7, x), (8, y), (9, z), (10, group_info)] {
            if is_wanted(bit) {
                wave.sgprs[next] = value;
                next += 1;
            }
        }
        if self.hardware.architecture != Architecture::Gfx90a {
            wave.set_flat_scratch(self.scratch.base.wrapping_add(scratch_offset));
        } else if is_wanted(0) {
            wave.sgprs[next] = scratch_offset as u32;
        }
    }

    fn record_coordinates(&self, wave: &mut Wave, group: [u32; 3], number: u32) {
        let temporaries = &mut wave.sgprs[sgpr::TTMP..];
        temporaries[8..11].copy_from_slice(&group);
        temporaries[11] = number;
        match self.hardware.architecture {
            Architecture::Gfx942 => temporaries[11] |= self.origin.place_in_ring << 6,
            Architecture::Gfx90a | Architecture::Gfx1100 => temporaries[6] = self.origin.place_in_ring,
        }
    }
}
