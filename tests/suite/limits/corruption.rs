//! Seeded corruptions and truncations of host programs and code objects.
//!
//! A program is run only if neither its loader nor its code can meet the damage.

use std::ops::Range;

use fastrand::Rng;

use super::elf_file::ElfFile;
use super::{TIME_CAP, capped, ended_well};
use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::process::Finished;
use crate::support::program::Program;

const USUAL_COUNT: u64 = 30;
/// One seed in so many runs a kernel, which costs as much as ten others.
const SEEDS_FOR_A_KERNEL: u64 = 25;

const LOOKING: &str = "info line FUNCTION; list FUNCTION; ptype FUNCTION; info address FUNCTION
    disassemble /s FUNCTION; info functions ^[st]; info variables ^o; info types ^[pP]; break FUNCTION";
const RUNNING: &str = "run; backtrace full; info frame; step; next; info locals; up; info args; finish";
const IN_KERNEL: &str = "break saxpy; run; backtrace full; next; info locals; info kernargs; multi-watch i";

struct Subject {
    file: ElfFile,
    function: &'static str,
    runs_on_host: bool,
}

/// A part of a file that the debugger reads.
struct Part {
    name: String,
    bytes: Range<usize>,
}

impl Part {
    fn is_for_debuggers_only(&self) -> bool {
        self.name.starts_with(".debug_")
            || [".symtab", ".strtab", ".shstrtab", "sections"].contains(&&*self.name)
    }
}

fn parts(file: &ElfFile) -> Vec<Part> {
    const TABLES: [&str; 8] =
        [".debug_", ".symtab", ".strtab", ".shstrtab", ".dynsym", ".note", ".eh_frame", ".hip_fatbin"];
    let headers =
        [("header", file.header()), ("segments", file.segment_table()), ("sections", file.section_table())];
    let headers = headers.map(|(name, bytes)| Part { name: name.into(), bytes });
    let sections =
        file.sections().into_iter().map(|section| Part { name: section.name, bytes: section.contents });
    let tables = sections.filter(|part| TABLES.iter().any(|name| part.name.starts_with(name)));
    tables.chain(headers).filter(|part| !part.bytes.is_empty()).collect()
}

fn corrupt(bytes: &mut [u8], random: &mut Rng) {
    let at = random.usize(..bytes.len());
    match random.u8(..4) {
        0 => bytes[at..].fill([0, 1, 0x80, 0xff][random.usize(..4)]),
        1 => {
            let huge = [1 << 60, u64::MAX, u64::MAX >> 1, u32::MAX.into()][random.usize(..4)];
            bytes[at - at % 8..].iter_mut().zip(huge.to_le_bytes()).for_each(|(byte, new)| *byte = new);
        }
        _ => {
            for _ in 0..random.u8(1..=16) {
                bytes[random.usize(..bytes.len())] =
                    [0, 0xff, random.u8(..), random.u8(..8)][random.usize(..4)];
            }
        }
    }
}

fn debug(mut debugger: Debugger, file: &ElfFile, commands: &str) -> Finished {
    file.save(debugger.directory());
    debugger.run(&format!("file program; {commands}"))
}

fn names_damage(finished: &Finished) -> bool {
    ["damaged", "cut short", "program: is ", "not an ELF file"]
        .iter()
        .any(|sign| finished.output.contains(sign))
}

impl Subject {
    fn looking(&self) -> String {
        LOOKING.replace("FUNCTION", self.function)
    }

    fn corrupted(&self, random: &mut Rng) -> Finished {
        let (mut file, part) = (self.file.clone(), random.choice(parts(&self.file)).unwrap());
        corrupt(&mut file.bytes[part.bytes.clone()], random);
        match self.runs_on_host && part.is_for_debuggers_only() {
            true => debug(capped(), &file, &format!("{}; {RUNNING}", self.looking())),
            false => debug(capped(), &file, &self.looking()),
        }
    }

    fn truncated(&self, random: &mut Rng) -> Finished {
        let mut file = self.file.clone();
        file.bytes.truncate(random.usize(..file.bytes.len()));
        debug(capped(), &file, &self.looking())
    }
}

/// The runtime reserves too much address space for a cap on memory.
fn corrupted_kernel(program: &ElfFile, random: &mut Rng) -> Finished {
    let mut file = program.clone();
    let choices: Vec<_> = parts(&file).into_iter().filter(|part| part.name.starts_with(".debug_")).collect();
    let part = random.choice(choices).unwrap();
    corrupt(&mut file.bytes[part.bytes], random);
    let mut prlimit = Gpu::simulated("gfx90a").command("prlimit");
    prlimit.arg(TIME_CAP);
    debug(Debugger::under(prlimit), &file, IN_KERNEL)
}

fn subjects(hip: &ElfFile) -> [Subject; 5] {
    let host = |program| Subject { file: ElfFile::of(&program), function: "total", runs_on_host: true };
    let gpu = |file| Subject { file, function: "saxpy", runs_on_host: false };
    let packed = ["--offload-arch=gfx90a", "--offload-arch=gfx1100", "--offload-compress", "-O2"];
    [
        host(Program::build("gcc", "symbols.c", &["-g", "-O0"])),
        host(Program::build("clang++", "symbols.cpp", &["-g", "-O2"])),
        gpu(hip.extracted()),
        gpu(hip.clone()),
        gpu(ElfFile::of(&Program::build("hipcc", "saxpy.hip", &packed))),
    ]
}

#[test]
fn no_corruption_or_truncation_causes_a_panic_or_a_hang() {
    let count =
        std::env::var("WAVEBREAK_TEST_CORRUPTIONS").map_or(USUAL_COUNT, |count| count.parse().unwrap());
    let hip = ElfFile::of(&Program::hip("saxpy.hip", "gfx90a", "-O0")).inner();
    let subjects = subjects(&hip);
    let (mut failures, mut named) = (Vec::new(), 0);
    for seed in 1..=count {
        let random = &mut Rng::with_seed(seed);
        let subject = &subjects[random.usize(..subjects.len())];
        let (finished, must_be_named) = match random.u8(..8) {
            _ if seed.is_multiple_of(SEEDS_FOR_A_KERNEL) => (corrupted_kernel(&hip, random), false),
            0 => (subject.truncated(random), true),
            _ => (subject.corrupted(random), false),
        };
        named += u64::from(names_damage(&finished));
        if !ended_well(&finished) || must_be_named && !names_damage(&finished) {
            failures.push(format!("seed {seed}: {}\n{:.6000}", finished.status, finished.output));
        }
    }
    println!("{named} of {count} were named as damage");
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    assert!(named >= count / 5, "only {named} of {count} were noticed");
}
