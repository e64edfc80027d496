//! Times `waves` and `multi-watch` on a full simulated MI300X against the bare calls of the debug library
//! that they need, and measures the memory of a million-item capture. Run `cargo bench --bench dispatch`.
//!
//! Each figure is the median of several stops, each looked at for the first time.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::ptrace;
use nix::unistd::Pid;
use wavebreak_api::grid::{Source, State};
use wavebreak_api::request::{Launch, LoadProgram, ReadView, Resume, SummariseWaves};
use wavebreak_api::{Event, LaunchSpec, Motion, Space};
use wavebreak_dbgapi::{self as dbgapi, EventKind, Exceptions, Progress, ResumeMode, Viewpoint};
use wavebreak_engine::{Config, Engine};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const WAVEBREAK: &str = env!("CARGO_BIN_EXE_wavebreak");
const MI300X: [&str; 4] = ["--arch", "gfx942", "--cus", "304"];
const WAVES: usize = 9728;
const LANES: usize = 64;
const GROUP_SIZE: usize = 256;
const STOPS: usize = 5;
const CAPTURED_ITEMS: usize = 1 << 20;
/// A variable, and arithmetic that also reads memory.
const EXPRESSIONS: [&str; 2] = ["value", "out[threadIdx.x] + value"];

/// For each stop, the milliseconds of each row.
type Times = Vec<Vec<f64>>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let times = match &arguments[..] {
        [part, program] if part == "engine" => through_engine(program.as_ref())?,
        [part, program] if part == "bare" => through_library(program.as_ref())?,
        _ => return compare(),
    };
    Ok(serde_json::to_writer(std::io::stdout(), &times)?)
}

fn compare() -> Result<()> {
    let directory = tempfile::tempdir()?;
    println!("{WAVES} waves{:34} wavebreak   bare calls   ratio", "");
    for optimisation in ["-O2", "-O0"] {
        let program = directory.path().join(format!("dispatch{optimisation}"));
        let mut compiler = with_rocm("hipcc");
        compiler.args(["--offload-arch=gfx942", "-g", optimisation, "-o"]).arg(&program);
        output(compiler.arg(format!("{ROOT}/tests/bench/dispatch.hip")))?;
        let (ours, bare) = (medians("engine", &program)?, medians("bare", &program)?);
        let names = ["waves".into()].into_iter().chain(EXPRESSIONS.map(|text| format!("multi-watch {text}")));
        for (row, (name, ours)) in names.zip(ours).enumerate() {
            let bare = bare.get(row).map(|bare| format!("{bare:9.1} ms {:7.2}", ours / bare));
            println!("{optimisation} {name:<38}{ours:9.1} ms {}", bare.unwrap_or_default());
        }
    }
    capture(&directory.path().join("dispatch-O2"))
}

fn with_rocm(program: &str) -> Command {
    let mut command = Command::new(format!("{ROOT}/amd/with-rocm"));
    command.arg(program);
    command
}

fn on_gpu(program: &Path) -> Command {
    let mut command = with_rocm(WAVEBREAK);
    command.arg("sim").args(MI300X).arg("--").arg(program);
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

fn medians(part: &str, program: &Path) -> Result<Vec<f64>> {
    let times: Times =
        serde_json::from_str(&output(on_gpu(&std::env::current_exe()?).arg(part).arg(program))?)?;
    let median = |row: usize| {
        let mut times: Vec<f64> = times.iter().map(|stop| stop[row]).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    Ok((0..times[0].len()).map(median).collect())
}

fn milliseconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64() * 1e3)
}

fn program_arguments() -> [String; 2] {
    [WAVES * LANES / GROUP_SIZE, STOPS].map(|number| number.to_string())
}

fn through_engine(program: &Path) -> Result<Times> {
    let engine = Engine::start(Config::default())?;
    let events = engine.subscribe();
    engine.call(LoadProgram { path: program.into() })?;
    engine.call(Launch {
        spec: LaunchSpec { arguments: program_arguments().join(" "), ..Default::default() },
    })?;
    let mut times = Times::new();
    for event in events {
        let focus = match event {
            Event::Stopped(stop) => stop.focus,
            Event::Exited { .. } => break,
            _ => continue,
        };
        let mut row = vec![milliseconds(|| Ok(engine.call(SummariseWaves {}).map(drop)?))?];
        let mut is_whole = true;
        for expression in EXPRESSIONS {
            let source = Source::MultiWatch { expression: expression.into() };
            row.push(milliseconds(|| {
                is_whole &= engine.call(ReadView { focus: Some(focus), source })?.summary.count(State::Value)
                    == WAVES * LANES;
                Ok(())
            })?);
        }
        times.extend(is_whole.then_some(row));
        engine.call(Resume { focus, motion: Motion::Continue })?;
    }
    engine.shut_down();
    ensure!(!times.is_empty(), "no stop had a value in every lane");
    Ok(times)
}

/// No code objects are followed, so the library's breakpoint need not be planted.
struct Host(File);

impl dbgapi::Client for Host {
    fn insert_breakpoint(&self, _: dbgapi::BreakpointId, _: u64) -> Result<(), dbgapi::Refused> {
        Ok(())
    }

    fn remove_breakpoint(&self, _: dbgapi::BreakpointId) -> Result<(), dbgapi::Refused> {
        Ok(())
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> usize {
        self.0.read_at(buffer, address).unwrap_or(0)
    }

    fn write_memory(&self, address: u64, bytes: &[u8]) -> usize {
        self.0.write_at(bytes, address).unwrap_or(0)
    }
}

/// `waves` needs each wave's pc and active lanes. A multi-watch also needs the variable: a vector register
/// if the code is optimised, and else the frame pointer and a row of private memory.
fn through_library(program: &Path) -> Result<Times> {
    const DWARF_S33: u64 = 65;
    const DWARF_V0: u64 = 2560;
    let mut command = Command::new(program);
    let mut child =
        command.args(program_arguments()).arg("wait").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    BufReader::new(child.stdout.take().context("no output")?).read_line(&mut String::new())?;
    let pid = child.id() as i32;
    ptrace::seize(Pid::from_raw(pid), ptrace::Options::PTRACE_O_EXITKILL)?;
    let memory = File::options().read(true).write(true).open(format!("/proc/{pid}/mem"))?;
    let library = dbgapi::Library::load(None)?;
    let process = library.attach(pid, Rc::new(Host(memory)))?;
    writeln!(child.stdin.take().context("no input")?)?;

    let (mut times, is_optimised) = (Times::new(), program.ends_with("dispatch-O2"));
    for _ in 0..STOPS {
        let waves = stopped_waves(&process)?;
        let architecture = process.wave(waves[0])?.architecture;
        let register =
            library.register_of_dwarf(architecture, if is_optimised { DWARF_V0 } else { DWARF_S33 })?;
        let private = library.address_space_of_dwarf(architecture, Space::PrivateWave.dwarf_number())?;
        let (register, private) = register.zip(private).context("no such register or address space")?;
        let standing = |&wave: &_| Ok(process.wave_pc(wave).and(process.wave_exec(wave)).map(drop)?);
        let mut row = [0; LANES * size_of::<f32>()];
        let variable = |&wave: &_| {
            standing(&wave)?;
            if is_optimised {
                return Ok(process.read_register(wave, register, 0, &mut row)?);
            }
            process.read_register(wave, register, 0, &mut row[..size_of::<u32>()])?;
            Ok(process.read_memory(Viewpoint::Wave(wave), private, 0, &mut row).map(drop)?)
        };
        // The engine has done as much in reporting the stop.
        waves.iter().try_for_each(standing)?;
        times.push(vec![
            milliseconds(|| waves.iter().try_for_each(standing))?,
            milliseconds(|| waves.iter().try_for_each(variable))?,
        ]);
        waves
            .iter()
            .try_for_each(|&wave| process.resume_wave(wave, ResumeMode::Normal, Exceptions::empty()))?;
        process.set_progress(Progress::Normal)?;
    }
    child.kill()?;
    Ok(times)
}

/// Waits for all to stop, and leaves their queue suspended.
fn stopped_waves(process: &dbgapi::Process) -> Result<Vec<dbgapi::WaveId>> {
    let mut waves = Vec::new();
    while waves.len() < WAVES {
        process.clear_notifier();
        let Some(event) = process.next_event()? else {
            let mut notifier = [PollFd::new(process.notifier(), PollFlags::POLLIN)];
            if poll(&mut notifier, PollTimeout::from(u16::MAX))? == 0 {
                bail!("only {} waves stopped", waves.len());
            }
            continue;
        };
        process.event_processed(event.id)?;
        if let EventKind::WaveStop(wave) = event.kind {
            waves.push(wave);
        }
    }
    process.set_progress(Progress::NoForward)?;
    waves.sort_by_key(|wave| wave.0);
    process.waves()?;
    Ok(waves)
}

/// The whole debugger's peak of memory. Most of its code is LLVM, which AMD's library loads.
fn capture(program: &Path) -> Result<()> {
    let source = fs::read_to_string(format!("{ROOT}/tests/bench/dispatch.hip"))?;
    let line = 1 + source.lines().position(|line| line.ends_with("@store")).context("no marked line")?;
    let (capture, run) =
        (format!("capture dispatch.hip:{line} value"), format!("run {} 0", CAPTURED_ITEMS / GROUP_SIZE));
    let commands = [&*capture, &run, "view capture 1", "shell cat /proc/$PPID/status"];
    let mut debugger = on_gpu(WAVEBREAK.as_ref());
    debugger.arg("--batch").args(commands.into_iter().flat_map(|command| ["-ex", command])).arg(program);
    let start = Instant::now();
    let transcript = output(&mut debugger)?;
    ensure!(transcript.contains(&format!("{CAPTURED_ITEMS} with a value")), "{transcript}");
    let megabytes = |field: &str| {
        let kibibytes = transcript.split_once(field)?.1.split_whitespace().next()?.parse::<f64>().ok()?;
        Some(kibibytes * 1024.0 / 1e6)
    };
    let (peak, files) = megabytes("VmHWM:").zip(megabytes("RssFile:")).context("no figures of memory")?;
    println!("capture of {CAPTURED_ITEMS} work-items: {:.1} s in all", start.elapsed().as_secs_f64());
    println!("  {:.0} MB at most, and {files:.0} MB of shared code: {peak:.0} MB resident", peak - files);
    Ok(())
}
