//! LLVM's assembler and disassembler.

use std::fs;
use std::path::Path;

use wavebreak_isa::Architecture;

use crate::support::process::{run, with_rocm};

pub struct Line {
    pub text: String,
    pub dwords: Vec<u32>,
}

/// Every instruction that a HIP program holds for `architecture`.
pub fn disassemble(program: &Path, architecture: Architecture) -> Vec<Line> {
    let directory = tempfile::tempdir().unwrap();
    let tool = |name: &str, arguments: &[&str]| {
        run(with_rocm(name).current_dir(&directory).args(arguments)).success()
    };
    tool("llvm-objcopy", &["-Obinary", "--only-section=.hip_fatbin", program.to_str().unwrap(), "bundle"]);
    let target = format!("--targets=hipv4-amdgcn-amd-amdhsa--{architecture}");
    tool("clang-offload-bundler", &["--unbundle", "--type=o", "--input=bundle", "--output=object", &target]);
    let listing = tool("llvm-objdump", &["--disassemble", "object"]);
    let parse = |line: &str| {
        let (text, comment) = line.strip_prefix('\t')?.split_once("//")?;
        let dwords = comment.split_whitespace().skip(1).map_while(|word| u32::from_str_radix(word, 16).ok());
        Some(Line { text: text.trim().into(), dwords: dwords.collect() })
    };
    listing.lines().filter_map(parse).collect()
}

/// The lines of `source` that LLVM accepts, as it spells them.
pub fn assemble(source: &str, architecture: Architecture) -> Vec<Line> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("in.s"), source).unwrap();
    let script =
        "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=\"$0\" -mattr=\"$1\" -show-encoding in.s 2>/dev/null";
    let features = if architecture.is_gfx9() { "" } else { "+real-true16" };
    let mut command = with_rocm("sh");
    let listing =
        run(command.current_dir(&directory).args(["-c", script, architecture.name(), features])).output;
    let parse = |line: &str| {
        let (text, bytes) = line.split_once("; encoding: [")?;
        let bytes =
            bytes.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(byte.get(2..)?, 16).ok());
        let bytes: Vec<u8> = bytes.collect::<Option<_>>()?;
        let dwords = bytes.as_chunks().0.iter().map(|&dword| u32::from_le_bytes(dword)).collect();
        Some(Line { text: text.trim().into(), dwords })
    };
    listing.lines().filter_map(parse).collect()
}
