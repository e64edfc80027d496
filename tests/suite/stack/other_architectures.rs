//! GPUs that the simulator lacks: their code can at least be followed to every instruction.

use std::collections::BTreeMap;

use wavebreak_symbols::location::amdgpu::WaveShape;
use wavebreak_symbols::{FileAddress, Module};

use crate::support::process::{run, with_rocm};
use crate::support::program::Program;

/// The size and text of each instruction, by its address.
fn disassembly(code_object: &Program) -> BTreeMap<u64, (u64, String)> {
    let instruction = |line: &str| {
        let (text, comment) = line.split_once("// ")?;
        let (address, encoding) = comment.split_once(": ")?;
        let words = encoding.split(' ').take_while(|word| !word.starts_with('<')).count() as u64;
        Some((u64::from_str_radix(address, 16).ok()?, (words * 4, text.trim().to_owned())))
    };
    run(with_rocm("llvm-objdump").arg("-d").arg(&code_object.path))
        .success()
        .lines()
        .filter_map(instruction)
        .collect()
}

#[test]
fn the_frame_and_the_return_address_are_never_lost() {
    // With so few bits, every branch becomes the sequence that a function of over 128 KiB needs.
    let long_jumps = ["-O2", "-mllvm", "-amdgpu-s-branch-bits=4"];
    for (architecture, lanes, options) in
        [("gfx908", 64, &long_jumps[..]), ("gfx1030", 32, &["-O3"]), ("gfx1201", 32, &["-O0"])]
    {
        let target = format!("--offload-arch={architecture}");
        let flags = [&[&target, "--offload-device-only", "--no-gpu-bundle-output", "-c"], options].concat();
        let code_object = Program::build("hipcc", "device_calls.hip", &flags);
        let (module, instructions) = (Module::open(&code_object.path).unwrap(), disassembly(&code_object));
        let disassemble = |address: FileAddress| instructions.get(&address.0).cloned();
        let mut checked = 0;
        for (&address, (_, text)) in &instructions {
            let address = FileAddress(address);
            let function =
                module.symbol_at(address).filter(|symbol| address.0 < symbol.address.0 + symbol.size);
            let is_kernel = |name: &str| module.kernels().iter().any(|kernel| kernel.linkage_name == name);
            let Some(function) = function.filter(|function| !is_kernel(&function.linkage_name)) else {
                continue;
            };
            let unwinder =
                module.unwinder_from_code(address, WaveShape::new(architecture, lanes), &disassemble);
            assert!(
                unwinder.as_ref().is_ok_and(|unwinder| unwinder.is_complete()),
                "on {architecture} in {} at {:#x}, {text}: {:?}",
                function.name,
                address.0,
                unwinder.err()
            );
            checked += 1;
        }
        assert!(checked > 200, "only {checked} instructions on {architecture}");
    }
}
