//! The context-save area, through which a debugger reads and changes every wave of a suspended queue.
//!
//! Each die's area has a header, then a control stack that lists the waves, then their state with the first wave
//! highest. A work-group whose waves are all halted stays in the area when the queue resumes, so that stepping one
//! wave among thousands copies only its own work-group.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};
use wavebreak_isa::wave::{mode, sgpr, status};
use wavebreak_isa::{Wave, WaveSize};

use super::Queue;
use super::dispatch::Dispatch;
use super::launch::{LDS_GRANULE, Launch};
use super::work_group::{Member, Progress, WorkGroup};
use crate::abi::{CreateQueue, structures};
use crate::memory::{Allocation, Unmapped};

/// Bits of STATUS that are worked out when a wave is saved.
const IN_BARRIER: u32 = 1 << 12;
const DERIVED_STATUS: u32 = status::EXECZ | status::VCCZ | IN_BARRIER;
/// The SGPRs up to and including VCC.
const SAVED_SGPRS: usize = sgpr::TTMP;
/// The control stack begins with two commands that debuggers skip.
const PREAMBLE: [u32; 2] = [0, 0];

structures! {
    Extent { stack_offset: u32, stack_bytes: u32, waves_end_offset: u32, waves_bytes: u32 }
    Header { extent: Extent, debugger_area: [u32; 2], error_address: u64, error_event: u32, reserved: u32 }
    ControlRegisters {
        m0: u32, pc: [u32; 2], exec: [u32; 2], status: u32, trapsts: u32, by_family: [u32; 9], temporaries: [u32; 16],
    }
}

/// Places in [`ControlRegisters::by_family`].
const GFX9_MODE: usize = 2;
const GFX11_MODE: usize = 1;
const GFX11_FLAT_SCRATCH: usize = 2;

/// The addresses of one wave's state.
struct Record {
    /// The wave's number in its work-group.
    member: usize,
    vgprs: u64,
    sgprs: u64,
    control: u64,
    /// The first wave carries the work-group's LDS.
    lds: Option<u64>,
}

/// Lays out the waves of `group` downwards from `top`.
fn records(launch: &Launch, group: &WorkGroup, mut top: u64) -> impl Iterator<Item = Record> {
    let (padding, sgpr_slots) = if launch.hardware.architecture.is_gfx9() { (64, 112) } else { (0, 128) };
    group.live().enumerate().map(move |(position, (member, _))| {
        let mut take = |bytes: usize| {
            top = top.wrapping_sub(bytes as u64);
            top
        };
        take(padding);
        let lds = (position == 0).then(|| take(launch.kernel.lds_bytes()));
        let control = take(size_of::<ControlRegisters>());
        let sgprs = take(4 * sgpr_slots);
        Record { member, lds, control, sgprs, vgprs: take(launch.kernel.vgpr_bytes()) }
    })
}

fn saved_bytes(launch: &Launch, group: &WorkGroup) -> u64 {
    records(launch, group, 0).last().map_or(0, |lowest| lowest.vgprs.wrapping_neg())
}

pub struct SaveArea {
    memory: Arc<Allocation>,
    request: CreateQueue,
    dies: u32,
}

impl SaveArea {
    pub fn of(queue: &Queue) -> Result<SaveArea, Unmapped> {
        let (request, dies) = (queue.request, queue.hardware.dies);
        let memory = queue.space.find(request.save_area, request.save_area_size as usize * dies as usize)?;
        Ok(SaveArea { memory, request, dies })
    }

    pub fn save(&self, dispatch: Option<&mut Dispatch>) -> Result<(), Unmapped> {
        let Some(dispatch) = dispatch else {
            return (0..self.dies).try_for_each(|die| self.write_index(die, &[], 0));
        };
        let launch = dispatch.launch.clone();
        let mut groups = dispatch.resident_groups();
        groups.sort_by_key(|group| launch.die_of(group));
        let mut rest = &mut groups[..];
        for die in 0..self.dies {
            let on_die;
            (on_die, rest) = rest.split_at_mut(rest.partition_point(|group| launch.die_of(group) == die));
            self.save_die(&launch, die, on_die)?;
        }
        Ok(())
    }

    fn start_of(&self, die: u32) -> u64 {
        self.request.save_area + u64::from(die) * u64::from(self.request.save_area_size)
    }

    fn save_die(&self, launch: &Launch, die: u32, groups: &mut [&mut WorkGroup]) -> Result<(), Unmapped> {
        let mut stack = PREAMBLE.to_vec();
        groups.iter().for_each(|group| list_on_stack(launch, group, &mut stack));
        let sizes: Vec<u64> = groups.iter().map(|group| saved_bytes(launch, group)).collect();
        let waves_bytes = sizes.iter().sum();
        self.write_index(die, &stack, waves_bytes)?;

        let highest = self.start_of(die) + u64::from(self.request.control_stack_size) + waves_bytes;
        let tops = sizes.iter().scan(highest, |top, size| Some(std::mem::replace(top, *top - size)));
        // Those that must move are all taken out before any is written over.
        for (group, top) in groups.iter_mut().zip(tops.clone()) {
            if group.saved_below != Some(top) {
                self.restore(launch, group)?;
            }
        }
        for (group, top) in groups.iter_mut().zip(tops).filter(|(group, _)| group.saved_below.is_none()) {
            records(launch, group, top).try_for_each(|record| self.write_wave(&record, group))?;
            group.saved_below = Some(top);
        }
        Ok(())
    }

    /// Writes the header and the control stack, which must end exactly where the waves begin.
    fn write_index(&self, die: u32, stack: &[u32], waves_bytes: u64) -> Result<(), Unmapped> {
        let start = self.start_of(die);
        let boundary = self.request.control_stack_size;
        let stack_bytes = size_of_val(stack) as u32;
        let waves_end = u64::from(boundary) + waves_bytes;
        if stack_bytes + size_of::<Header>() as u32 > boundary
            || waves_end > self.request.save_area_size.into()
        {
            return Err(Unmapped(start));
        }
        let stack_offset = boundary - stack_bytes;
        let extent = Extent {
            stack_offset,
            stack_bytes,
            waves_end_offset: waves_end as u32,
            waves_bytes: waves_bytes as u32,
        };
        self.memory.write(start + u64::from(stack_offset), cast_slice(stack))?;
        self.memory.write(start, bytes_of(&extent))
    }

    fn write_wave(&self, record: &Record, group: &WorkGroup) -> Result<(), Unmapped> {
        let member = &group.members[record.member];
        let wave = &member.wave;
        let lanes = wave.size.lanes();
        for (register, address) in wave.vgprs.iter().zip((record.vgprs..).step_by(4 * lanes)) {
            self.memory.write(address, cast_slice(&register[..lanes]))?;
        }
        self.memory.write(record.sgprs, cast_slice(&wave.sgprs[..SAVED_SGPRS]))?;
        self.memory.write(record.control, bytes_of(&control_registers(member)))?;
        record.lds.map_or(Ok(()), |address| self.memory.write(address, &group.lds))
    }

    pub fn restore_unless_halted(&self, launch: &Launch, group: &mut WorkGroup) -> Result<(), Unmapped> {
        let Some(top) = group.saved_below else { return Ok(()) };
        let mut any_may_run = false;
        for record in records(launch, group, top) {
            any_may_run |= self.read_control(&record)?.status & status::HALT == 0;
        }
        if any_may_run { self.restore(launch, group) } else { Ok(()) }
    }

    fn restore(&self, launch: &Launch, group: &mut WorkGroup) -> Result<(), Unmapped> {
        let Some(top) = group.saved_below.take() else { return Ok(()) };
        for record in records(launch, group, top).collect::<Vec<_>>() {
            let wave = &mut group.members[record.member].wave;
            let lanes = wave.size.lanes();
            for (register, address) in wave.vgprs.iter_mut().zip((record.vgprs..).step_by(4 * lanes)) {
                self.memory.read(address, cast_slice_mut(&mut register[..lanes]))?;
            }
            self.memory.read(record.sgprs, cast_slice_mut(&mut wave.sgprs[..SAVED_SGPRS]))?;
            set_control_registers(wave, &self.read_control(&record)?);
            if let Some(address) = record.lds {
                self.memory.read(address, &mut group.lds)?;
            }
        }
        Ok(())
    }

    fn read_control(&self, record: &Record) -> Result<ControlRegisters, Unmapped> {
        let mut registers = ControlRegisters::default();
        self.memory.read(record.control, bytes_of_mut(&mut registers))?;
        Ok(registers)
    }
}

/// Appends the COMPUTE_RELAUNCH words: the work-group's resources, then one word for each wave.
fn list_on_stack(launch: &Launch, group: &WorkGroup, stack: &mut Vec<u32>) {
    const IS_STATE: u32 = 1 << 31;
    /// Eight blocks of 16, of which the last holds the trap temporaries.
    const GFX9_SGPR_BLOCKS_LESS_ONE: u32 = 7;
    let kernel = &launch.kernel;
    let is_gfx9 = launch.hardware.architecture.is_gfx9();
    let state = IS_STATE | kernel.vgpr_blocks_less_one();
    let lds = (kernel.lds_bytes() / LDS_GRANULE) as u32;
    if is_gfx9 {
        stack.push(
            state | GFX9_SGPR_BLOCKS_LESS_ONE << 6 | lds << 9 | (kernel.first_agpr as u32 / 4 - 1) << 24,
        );
    } else {
        stack.extend([state | lds << 10 | u32::from(kernel.wave_size == WaveSize::Wave32) << 24, 0]);
    }

    let count = group.live().count();
    for (position, (member, _)) in group.live().enumerate() {
        let (first, last) = (u32::from(position == 0), u32::from(position + 1 == count));
        let slot = launch.slot_of(group.place, member);
        let (has_scratch, engine, slot) = match launch.scratch.slots_per_engine {
            0 => (0, 0, 0),
            slots => (1, slot / slots, slot % slots),
        };
        stack.push(if is_gfx9 {
            slot | engine << 9 | has_scratch << 15 | last << 16 | first << 17
        } else {
            slot | has_scratch << 11 | first << 12 | engine << 24 | last << 29
        });
    }
}

fn control_registers(Member { wave, progress }: &Member) -> ControlRegisters {
    let flag = |holds: bool, flag: u32| u32::from(holds) * flag;
    let derived = flag(wave.exec() == 0, status::EXECZ)
        | flag(wave.vcc() == 0, status::VCCZ)
        | flag(*progress == Progress::AtBarrier, IN_BARRIER);
    let mut registers = ControlRegisters {
        m0: wave.sgprs[sgpr::M0],
        pc: bytemuck::cast(wave.pc),
        exec: bytemuck::cast(wave.sgpr_pair(sgpr::EXEC)),
        status: wave.status & !DERIVED_STATUS | derived,
        trapsts: wave.trapsts,
        ..ControlRegisters::default()
    };
    registers.temporaries.copy_from_slice(&wave.sgprs[sgpr::TTMP..sgpr::M0]);
    if wave.architecture.is_gfx9() {
        registers.by_family[GFX9_MODE] = wave.mode;
    } else {
        registers.by_family[GFX11_MODE] = wave.mode;
        registers.by_family[GFX11_FLAT_SCRATCH..][..2].copy_from_slice(cast_slice(&[wave.flat_scratch()]));
    }
    registers
}

fn set_control_registers(wave: &mut Wave, registers: &ControlRegisters) {
    wave.sgprs[sgpr::M0] = registers.m0;
    wave.pc = bytemuck::cast(registers.pc);
    wave.set_sgpr_pair(sgpr::EXEC, bytemuck::cast(registers.exec));
    wave.status = registers.status & !(DERIVED_STATUS | status::PRIV);
    wave.trapsts = registers.trapsts;
    wave.sgprs[sgpr::TTMP..sgpr::M0].copy_from_slice(&registers.temporaries);
    if wave.architecture.is_gfx9() {
        wave.mode = registers.by_family[GFX9_MODE];
    } else {
        wave.mode = registers.by_family[GFX11_MODE];
        wave.set_flat_scratch(bytemuck::pod_read_unaligned(cast_slice(
            &registers.by_family[GFX11_FLAT_SCRATCH..][..2],
        )));
    }
    wave.step_pending &= wave.mode & mode::SINGLE_STEP != 0;
}
