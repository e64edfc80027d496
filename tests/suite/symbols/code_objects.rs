//! GPU code inside host programs, and the two sides of a HIP source file.

use std::fs;

use wavebreak_symbols::Module;

use super::open;
use super::places::check_against_symbolizer;
use crate::support::program::Program;

/// The functions in which a line has code of its own, with the line that it lands on.
fn landings(module: &Module, line: usize) -> Vec<(String, usize)> {
    let matches =
        module.find_line("saxpy.hip", line as u32).into_iter().filter(|found| found.inside_function);
    matches.map(|found| (found.function.unwrap(), found.source.unwrap().line as usize)).collect()
}

#[test]
fn a_kernel_belongs_to_the_gpu_and_not_to_its_stub() {
    for level in ["-O0", "-O2"] {
        let program = Program::hip("saxpy.hip", "gfx90a", level);
        let host = open(&program);
        let [device] = host.embedded_code_objects() else { panic!("one code object") };
        assert_eq!((host.gpu_architecture(), device.gpu_architecture()), (None, Some("gfx90a")));

        assert_eq!(host.find_function("saxpy", None), []);
        assert!(!host.find_function("__device_stub__saxpy", None).is_empty());
        let kernel = "saxpy(int, float, float const*, float*)";
        let [start] = &device.find_function("saxpy", None)[..] else { panic!("one kernel") };
        assert_eq!(start.function.as_deref(), Some(kernel));
        assert_eq!(start.source.as_ref().unwrap().line as usize, program.line("index"));

        for line in program.line("index") - 1..=program.line("store") + 2 {
            assert_eq!(landings(&host, line), [], "line {line} at {level}");
        }
        assert_eq!(landings(device, program.line("store")), [(kernel.to_owned(), program.line("store"))]);
        assert_eq!(landings(device, program.line("main")), []);
        if level == "-O0" {
            let both = [("scale(float, float)".to_owned(), program.line("both"))];
            assert_eq!([landings(&host, both[0].1), landings(device, both[0].1)], [both.clone(), both]);
        }

        let copy = tempfile::NamedTempFile::new().unwrap();
        fs::write(copy.path(), device.bytes()).unwrap();
        check_against_symbolizer(device, copy.path());
        assert_eq!(host.take_warnings(), [""; 0]);
    }
}

#[test]
fn a_compressed_bundle_holds_each_architecture_with_its_kernel_arguments() {
    let flags = ["--offload-arch=gfx90a", "--offload-arch=gfx1100", "--offload-compress", "-O2"];
    let host = open(&Program::build("hipcc", "saxpy.hip", &flags));
    let architectures: Vec<_> =
        host.embedded_code_objects().iter().map(|it| it.gpu_architecture().unwrap()).collect();
    assert_eq!(architectures, ["gfx1100", "gfx90a"]);
    for device in host.embedded_code_objects() {
        let [kernel] = device.kernels() else { panic!("one kernel") };
        let arguments: Vec<_> =
            kernel.arguments.iter().map(|argument| (argument.offset, argument.size)).collect();
        assert_eq!(
            (kernel.linkage_name.as_str(), arguments),
            ("_Z5saxpyifPKfPf", vec![(0, 4), (4, 4), (8, 8), (16, 8)])
        );
    }
}
