//! The binding against AMD's real debug library, with LLVM's assembler as the witness.

mod waves;

use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;

use wavebreak_dbgapi::{
    AddressSpaceId, ArchitectureId, BreakpointId, Client, Error, InstructionKind, Library, Refused,
    RegisterPair, Viewpoint,
};

use crate::support::process::{run, with_rocm};

const GFX90A: u32 = 0x3f;
const GFX942: u32 = 0x4c;
const GFX1100: u32 = 0x41;
const GFX1200: u32 = 0x48;
const ADDRESS: u64 = 0x1000;

fn with_library(test: impl FnOnce(&Library)) {
    with_library_under(with_rocm, test);
}

/// The library loads only where ROCm is found, so the calling test runs again there, alone.
fn with_library_under(wrap: impl FnOnce(PathBuf) -> Command, test: impl FnOnce(&Library)) {
    const INSIDE: &str = "WAVEBREAK_TEST_HAS_LIBRARY";
    if std::env::var_os(INSIDE).is_some() {
        return test(&Library::load(None).unwrap());
    }
    let mut command = wrap(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(INSIDE, "1");
    let output = run(&mut command).success();
    assert!(output.contains("1 passed"), "{output}");
}

/// The bytes of each line, for gfx90a.
fn assemble(lines: &[&str]) -> Vec<Vec<u8>> {
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, lines.join("\n")).unwrap();
    let mut command = Command::new("llvm-mc");
    command.args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-show-encoding"]).arg(source.path());
    let listing = run(&mut command).success();
    let encodings = listing.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    let byte = |text: &str| u8::from_str_radix(&text[2..], 16).unwrap();
    let code: Vec<_> = encodings.map(|bytes| bytes.split(',').map(byte).collect()).collect();
    assert_eq!(code.len(), lines.len(), "{listing}");
    code
}

fn scalar_pair(library: &Library, architecture: ArchitectureId, first: u64) -> RegisterPair {
    const DWARF_S0: u64 = 32;
    let scalar = |number| library.register_of_dwarf(architecture, DWARF_S0 + number).unwrap().unwrap();
    RegisterPair { low: scalar(first), high: scalar(first + 1) }
}

#[test]
fn architectures_are_found_by_their_elf_flags() {
    with_library(|library| {
        const ANY_XNACK_AND_ECC: u32 = 0x500;
        for (machine, name) in [(GFX90A, "gfx90a"), (GFX942, "gfx942"), (GFX1100, "gfx1100")] {
            let id = library.architecture_of_elf(machine | ANY_XNACK_AND_ECC).unwrap();
            let architecture = library.architecture(id).unwrap();
            assert!(architecture.name.ends_with(name), "{architecture:?}");
            assert_eq!((architecture.elf_machine, architecture.breakpoint_pc_adjust), (machine, 4));
            assert_eq!(library.register(architecture.pc_register).unwrap().name, "pc");
            let breakpoint = library.classify(id, ADDRESS, &architecture.breakpoint_instruction).unwrap();
            assert_eq!(breakpoint.kind, InstructionKind::Trap { code: 1 });
        }
        assert_eq!(library.architecture_of_elf(0), Err(Error::InvalidElfAmdgpuMachine));
    });
}

/// What `catch nan` counts on. No simulated GPU is a gfx12.
#[test]
fn invalid_operations_trap_by_a_bit_of_mode_and_from_gfx12_on_by_one_of_trap_ctrl() {
    with_library(|library| {
        let declaration = |machine, name: &str| {
            let ids = library.registers(library.architecture_of_elf(machine).unwrap()).unwrap();
            let mut registers = ids.into_iter().map(|id| library.register(id).unwrap());
            registers.find(|register| register.name == name).map(|register| register.type_name)
        };
        for machine in [GFX90A, GFX942, GFX1100] {
            let mode = declaration(machine, "mode").unwrap();
            assert!(mode.contains(" EXCP_EN.INVALID @12;") && mode.contains(" DX10_CLAMP @8;"), "{mode}");
            assert_eq!(declaration(machine, "trap_ctrl"), None);
        }
        assert!(declaration(GFX1200, "trap_ctrl").unwrap().contains(" ALU_INVALID @0;"));
        assert!(!declaration(GFX1200, "mode").unwrap().contains("INVALID"));
    });
}

#[test]
fn instructions_are_classified_and_disassembled() {
    with_library(|library| {
        use InstructionKind::*;
        let gfx90a = library.architecture_of_elf(GFX90A).unwrap();
        let pair = |first| scalar_pair(library, gfx90a, first);
        let cases = [
            ("v_mov_b32_e32 v1, 0x12345", Sequential),
            ("v_cmp_eq_u32_sdwa s[30:31], v1, v2 src0_sel:BYTE_1 src1_sel:DWORD", Sequential),
            ("s_branch 3", Branch { target: ADDRESS + 16 }),
            ("s_cbranch_execz 1", ConditionalBranch { target: ADDRESS + 8 }),
            ("s_setpc_b64 s[30:31]", IndirectBranch { target: pair(30) }),
            ("s_call_b64 s[4:5], 2", Call { target: ADDRESS + 12, return_address: pair(4) }),
            ("s_swappc_b64 s[30:31], s[16:17]", IndirectCall { target: pair(16), return_address: pair(30) }),
            ("s_barrier", Barrier),
            ("s_endpgm", Terminate),
        ];
        let code = assemble(&cases.map(|(text, _)| text));
        for ((text, kind), bytes) in cases.into_iter().zip(&code) {
            let followed = [bytes.as_slice(), &[0; 64]].concat();
            let instruction = library.classify(gfx90a, ADDRESS, &followed).unwrap();
            assert_eq!((instruction.kind, instruction.size), (kind, bytes.len() as u64), "{text}");
            let disassembly = library.disassemble(gfx90a, ADDRESS, &followed, |_| None).unwrap();
            assert_eq!(disassembly.text.split('#').next().unwrap().trim(), text);
        }

        let named = library.disassemble(gfx90a, ADDRESS, &code[2], |address| Some(format!("<{address:x}>")));
        assert_eq!(named.unwrap().text, "s_branch 3  # <1010>");
        for bytes in [&[][..], &[0xff; 8], &code[0][..4]] {
            assert_eq!(library.disassemble(gfx90a, ADDRESS, bytes, |_| None), Err(Error::IllegalInstruction));
        }
    });
}

#[test]
fn any_bytes_can_be_disassembled() {
    with_library(|library| {
        const ROUNDS: usize = 30_000;
        let mut state = 1u64;
        let mut random = || {
            state ^= state << 13;
            state ^= state >> 7;
            state ^= state << 17;
            state
        };
        for machine in [GFX90A, GFX942, GFX1100] {
            let architecture = library.architecture_of_elf(machine).unwrap();
            let mut instructions = 0;
            for round in 0..ROUNDS {
                // Valid encodings have many zero bits, and the odd operands are 0xf9 and above.
                let mut bytes = (random() & (random() | 0xffff_0000)).to_le_bytes();
                bytes[round % 8] = [0xf9, 0xfa, 0xff][round % 3];
                let bytes = &bytes[..[4, 8, 8, 8, 8][round % 5]];
                match library.disassemble(architecture, ADDRESS, bytes, |_| None) {
                    Ok(disassembly) => instructions += usize::from(disassembly.size <= bytes.len() as u64),
                    Err(error) => assert_eq!(error, Error::IllegalInstruction),
                }
            }
            assert!(instructions > ROUNDS / 10, "only {instructions} were instructions");
        }
    });
}

#[test]
fn registers_and_address_spaces_translate_both_ways() {
    with_library(|library| {
        let gfx90a = library.architecture_of_elf(GFX90A).unwrap();
        let registers = library.registers(gfx90a).unwrap().into_iter();
        let registers: Vec<_> = registers.map(|id| library.register(id).unwrap()).collect();
        for register in &registers {
            let found = register.dwarf.map(|number| library.register_of_dwarf(gfx90a, number).unwrap());
            assert!(found.is_none_or(|id| id == Some(register.id)), "{register:?}");
        }
        let v0 = registers.iter().find(|register| register.name == "v0").unwrap();
        assert_eq!((v0.size, v0.type_name.as_str(), v0.dwarf), (256, "int32_t[64]", Some(2560)));
        assert_eq!(library.register_of_dwarf(gfx90a, 999_999), Ok(None));

        let mut classes = library.register_classes(gfx90a).unwrap();
        classes.retain(|&class| library.register_is_in_class(v0.id, class).unwrap());
        let mut names: Vec<_> =
            classes.iter().map(|&class| library.register_class_name(class).unwrap()).collect();
        names.sort();
        assert_eq!(names, ["general", "vector"]);

        for (number, name, bits) in
            [(0, "global", 64), (1, "generic", 64), (3, "local", 32), (5, "private_lane", 32)]
        {
            let id = library.address_space_of_dwarf(gfx90a, number).unwrap().unwrap();
            let space = library.address_space(id).unwrap();
            assert_eq!((space.dwarf, space.name.as_str(), space.address_bits), (number, name, bits));
            assert!(library.address_spaces(gfx90a).unwrap().contains(&id));
        }
        assert_eq!(library.address_space_of_dwarf(gfx90a, 99), Ok(None));
    });
}

/// Has the bytes 0, 1, 2, ... in one page at `ADDRESS`, where no process has memory.
struct OnePage;

impl Client for OnePage {
    fn insert_breakpoint(&self, _: BreakpointId, _: u64) -> Result<(), Refused> {
        Err(Refused)
    }

    fn remove_breakpoint(&self, _: BreakpointId) -> Result<(), Refused> {
        Err(Refused)
    }

    fn read_memory(&self, address: u64, buffer: &mut [u8]) -> usize {
        let page = (address..).take_while(|address| (ADDRESS..2 * ADDRESS).contains(address));
        buffer.iter_mut().zip(page).map(|(byte, address)| *byte = address as u8).count()
    }

    fn write_memory(&self, _: u64, _: &[u8]) -> usize {
        0
    }
}

#[test]
fn a_process_with_no_gpu_work_is_empty_and_has_memory() {
    with_library(|library| {
        let process = library.attach(std::process::id() as i32, Rc::new(OnePage)).unwrap();
        process.clear_notifier();
        assert_eq!(process.next_event(), Ok(None));
        assert_eq!(process.waves(), Ok(vec![]));
        assert_eq!(process.code_objects(), Ok(vec![]));

        let mut bytes = [0; 4];
        let mut read =
            |address| process.read_memory(Viewpoint::Process, AddressSpaceId::GLOBAL, address, &mut bytes);
        assert_eq!(read(0), Err(Error::MemoryAccess));
        let asks_the_client = library.version().minor < 78;
        let expected =
            if asks_the_client { (Ok(4), [5, 6, 7, 8]) } else { (Err(Error::MemoryAccess), [0; 4]) };
        assert_eq!((read(ADDRESS + 5), bytes), expected);
        assert_eq!(process.detach(), Ok(()));
    });
}
