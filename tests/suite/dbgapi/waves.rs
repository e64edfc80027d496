//! The calls that need waves, made on a kernel that is already running.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::process::{Child, Command, Stdio};
use std::rc::Rc;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::ptrace;
use nix::unistd::Pid;
use wavebreak_dbgapi::*;

use super::with_library_under;
use crate::support::gpu::Gpu;

const GLOBAL: AddressSpaceId = AddressSpaceId::GLOBAL;
/// The offset of the word that the waves keep adding to.
const ROUNDS: u64 = 4;

struct Host(File);

/// No code is loaded while the test looks, so the library's breakpoint need not be planted.
impl Client for Host {
    fn insert_breakpoint(&self, _: BreakpointId, _: u64) -> Result<(), Refused> {
        Ok(())
    }

    fn remove_breakpoint(&self, _: BreakpointId) -> Result<(), Refused> {
        Ok(())
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> usize {
        self.0.read_at(buffer, address).unwrap_or(0)
    }

    fn write_memory(&self, address: u64, bytes: &[u8]) -> usize {
        self.0.write_at(bytes, address).unwrap_or(0)
    }
}

/// `held.hip`, with all of its waves stopped.
struct Held {
    process: Process,
    host: Rc<Host>,
    waves: Vec<WaveId>,
    words: u64,
}

fn with_held_waves(test: impl FnOnce(&Held, &Gpu)) {
    let gpu = Gpu::any();
    let program = gpu.build("held.hip", "-O2");
    with_library_under(
        |this| gpu.command(this),
        |library| {
            // The variable has the runtime record where waves belong, although no debugger is there yet.
            let mut command = Command::new(&program.path);
            let mut child = command.env("HSA_ENABLE_DEBUG", "1").stdout(Stdio::piped()).spawn().unwrap();
            let held = Held::attach(library, &mut child);
            test(&held, &gpu);

            assert_eq!(held.process.write_memory(Viewpoint::Process, GLOBAL, held.words, &[1]), Ok(1));
            assert_eq!(held.process.detach(), Ok(()));
            assert!(child.wait().unwrap().success());
        },
    );
}

impl Held {
    fn attach(library: &Library, child: &mut Child) -> Held {
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let pid = child.id() as i32;
        ptrace::seize(Pid::from_raw(pid), ptrace::Options::PTRACE_O_EXITKILL).unwrap();
        let host = Rc::new(Host(File::open(format!("/proc/{pid}/mem")).unwrap()));
        let process = library.attach(pid, host.clone()).unwrap();
        let held = Held { waves: process.waves().unwrap(), process, host, words: line.parse().unwrap() };
        assert_eq!(held.next_event(), EventKind::Runtime(RuntimeState::LoadedSuccess));
        assert_eq!(held.waves.len(), 4);
        for &wave in &held.waves {
            assert_eq!(held.process.wave_pc(wave), Err(Error::WaveNotStopped));
            held.process.stop_wave(wave).unwrap();
            assert_eq!(held.next_event(), EventKind::WaveStop(wave));
        }
        held
    }

    fn next_event(&self) -> EventKind {
        loop {
            self.process.clear_notifier();
            if let Some(event) = self.process.next_event().unwrap() {
                self.process.event_processed(event.id).unwrap();
                return event.kind;
            }
            poll(&mut [PollFd::new(self.process.notifier(), PollFlags::POLLIN)], PollTimeout::NONE).unwrap();
        }
    }

    fn resume_until_stop(&self, wave: WaveId, mode: ResumeMode) -> StopReasons {
        self.process.resume_wave(wave, mode, Exceptions::empty()).unwrap();
        assert_eq!(self.next_event(), EventKind::WaveStop(wave));
        self.process.wave_stop_reasons(wave).unwrap()
    }
}

#[test]
fn everything_from_agent_to_wave_is_described() {
    with_held_waves(|Held { process, waves, .. }, gpu| {
        let waves: Vec<_> = waves.iter().map(|&wave| process.wave(wave).unwrap()).collect();
        let mut places: Vec<_> = waves
            .iter()
            .map(|wave| (wave.work_group_coordinates.unwrap()[0], wave.number_in_work_group.unwrap()))
            .collect();
        places.sort();
        assert_eq!(places, [(0, 0), (0, 1), (1, 0), (1, 1)]);

        let wave = &waves[0];
        let agent = process.agent(wave.agent).unwrap();
        assert_eq!((agent.state, agent.pci_vendor_id), (AgentState::Supported, 0x1002));
        let architecture = process.library().architecture(agent.architecture.unwrap()).unwrap();
        assert!(architecture.name.ends_with(&gpu.architecture), "{architecture:?}");
        assert!(process.agents().unwrap().contains(&agent.id));

        let dispatch = process.dispatch(wave.dispatch.unwrap()).unwrap();
        let lanes = wave.lane_count as u16;
        assert_eq!(
            (dispatch.work_group_size, dispatch.grid_size),
            ([2 * lanes, 1, 1], [4 * u32::from(lanes), 1, 1])
        );
        assert_eq!(process.dispatches(), Ok(vec![dispatch.id]));

        let queue = process.queue(wave.queue).unwrap();
        assert_eq!((queue.kind, queue.agent), (QueueType::HsaAql, agent.id));
        assert!(queue.pending_packets.unwrap().contains(&dispatch.packet_id));
        assert!(process.queues().unwrap().contains(&queue.id));

        let group = process.work_group(wave.work_group.unwrap()).unwrap();
        assert_eq!((group.dispatch, group.coordinates), (wave.dispatch, wave.work_group_coordinates));
        assert_eq!(process.work_groups().unwrap().len(), 2);

        let objects = process.code_objects().unwrap().into_iter().map(|id| process.code_object(id).unwrap());
        let object = objects.into_iter().find(|object| object.uri.contains("/held#offset=")).unwrap();
        assert!((object.load_bias..process.wave_pc(wave.id).unwrap()).contains(&dispatch.kernel_entry));
    });
}

#[test]
fn registers_and_memory_are_read_and_written() {
    with_held_waves(|Held { process, waves, words, .. }, _| {
        let (library, wave) = (process.library(), process.wave(waves[0]).unwrap());
        let registers = process.wave_registers(wave.id).unwrap();
        let v0 = *registers.iter().find(|&&id| library.register(id).unwrap().name == "v0").unwrap();
        assert_eq!(process.wave_has_register(wave.id, v0), Ok(true));
        process.prefetch_registers(wave.id, v0, 1).unwrap();
        let (mut saved, mut read) = ([0; 4], [0; 4]);
        process.read_register(wave.id, v0, 20, &mut saved).unwrap();
        process.write_register(wave.id, v0, 20, b"lane").unwrap();
        process.read_register(wave.id, v0, 20, &mut read).unwrap();
        assert_eq!(&read, b"lane");
        process.write_register(wave.id, v0, 20, &saved).unwrap();
        assert_eq!(
            process.read_register(wave.id, v0, 256, &mut read),
            Err(Error::InvalidArgumentCompatibility)
        );

        let lane = Viewpoint::Lane(wave.id, 3);
        let [generic, local] =
            [1, 3].map(|number| library.address_space_of_dwarf(wave.architecture, number).unwrap().unwrap());
        let arguments = process.dispatch(wave.dispatch.unwrap()).unwrap().kernel_arguments;
        let mut first_argument = [0; 8];
        assert_eq!(process.read_memory(lane, generic, arguments, &mut first_argument), Ok(8));
        assert_eq!(u64::from_le_bytes(first_argument), *words);

        let flat = process.convert_address(lane, local, 16, generic).unwrap().address;
        assert_eq!(process.convert_address(lane, generic, flat, local).unwrap().address, 16);
        assert_eq!(process.address_dependency(lane, local, 16), Ok(Dependency::Workgroup));
    });
}

#[test]
fn a_wave_steps_over_a_breakpoint_and_meets_a_watchpoint() {
    with_held_waves(|held @ Held { process, waves, words, .. }, _| {
        let wave = waves[0];
        let architecture = process.library().architecture(process.wave(wave).unwrap().architecture).unwrap();
        let pc = process.wave_pc(wave).unwrap();
        let patch =
            |bytes: &[u8]| assert_eq!(process.write_memory(Viewpoint::Process, GLOBAL, pc, bytes), Ok(4));
        let mut original = [0; 4];
        process.read_memory(Viewpoint::Process, GLOBAL, pc, &mut original).unwrap();
        patch(&architecture.breakpoint_instruction);

        assert_eq!(process.start_displaced_step(wave, &original[..2]), Err(Error::InvalidArgument));
        let step = process.start_displaced_step(wave, &original).unwrap();
        assert_eq!(held.resume_until_stop(wave, ResumeMode::SingleStep), StopReasons::SINGLE_STEP);
        process.complete_displaced_step(wave, step).unwrap();
        assert_eq!(held.resume_until_stop(wave, ResumeMode::Normal), StopReasons::BREAKPOINT);
        assert_eq!(process.wave_pc(wave), Ok(pc + architecture.breakpoint_pc_adjust));
        process.write_register(wave, architecture.pc_register, 0, &pc.to_le_bytes()).unwrap();
        patch(&original);

        assert_eq!(process.watchpoint_count(), Ok(4));
        let watchpoint = process.set_watchpoint(words + ROUNDS, 4, WatchpointKind::StoreAndRmw).unwrap();
        assert!((watchpoint.address..watchpoint.address + watchpoint.size).contains(&(words + ROUNDS)));
        assert_eq!(held.resume_until_stop(wave, ResumeMode::Normal), StopReasons::WATCHPOINT);
        assert_eq!(process.wave_watchpoints(wave), Ok(vec![watchpoint.id]));
        process.remove_watchpoint(watchpoint.id).unwrap();
    });
}

#[test]
fn a_frozen_process_s_state_opens_as_a_core() {
    with_held_waves(|Held { process, host, .. }, _| {
        let stops = |process: &Process| {
            let stop = |wave| (process.wave_pc(wave).unwrap(), process.wave_exec(wave).unwrap());
            let mut stops: Vec<_> = process.waves().unwrap().into_iter().map(stop).collect();
            stops.sort();
            stops
        };
        assert_eq!(process.core_state(), Err(Error::ProcessNotFrozen));
        process.set_wave_creation(WaveCreation::Stop).unwrap();
        process.set_progress(Progress::NoForward).unwrap();
        process.freeze().unwrap();

        let core = process.library().open_core(process.core_state().unwrap(), host.clone()).unwrap();
        core.waves().unwrap();
        while let Some(event) = core.next_event().unwrap() {
            core.event_processed(event.id).unwrap();
        }
        assert_eq!(stops(&core), stops(process));
        drop(core);
        process.unfreeze().unwrap();
    });
}
