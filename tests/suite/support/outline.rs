//! A GPU session's transcript without what depends on the wave size, the optimiser or line numbers.
//!
//! A marked source line becomes its mark, a lane its work-item, and a frame its function's name.

use std::fs;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::debugger::Debugger;
use super::gpu::Gpu;
use super::program::Program;

const RULES: [(&str, &str); 19] = [
    (r"(?m)^(Temporary b|B)reakpoint \d+ (at |\().*\n", ""),
    (r"(?m)^(Warning: Resource leak|Failed to enable debug|GPU core dump|wavebreak sim:).*\n", ""),
    (r"(?m)^.*(HSA_STATUS_\w+).*", "$1"),
    (r"(?m)^\[\d+ waves? stopped .*\n", ""),
    (r"(?m)^GPU memory fault .*\n(  .*\n)*", ""),
    (r"(?m)^(0xADDRESS\t)?\d+\t.* (@\w+)$", "$2"),
    (r"(?m)^(0xADDRESS\t)?\d+\t\s*", ""),
    (r"thread \d+, lane \d+ \(AMDGPU Lane \S+ (\S+)\)\]", "$1]"),
    (r"(thread \d+ \()?Thread 0xADDRESS \(LWP PID\)\)?\](\n#0 .*|\n.* from .*)?", "the host]"),
    (r"Thread \d+ \(AMDGPU Wave \S+ (\S+)\)", "Wave $1"),
    (r"Thread \d+, lane (\d+)", "Lane $1"),
    (r"(AMDGPU Lane )[\d:]+/", "$1"),
    (r"the other (wave|\d+ waves) of", "the other waves of"),
    (r#"Thread \d+ ""#, "\""),
    (r"with lanes? (\d+|\[[-\d ]+\]), ", ""),
    (r"0xADDRESS in ", ""),
    (r"(?m) \([^()\n]*\) (at|from) \S+$", " ()"),
    (r"Inferior 1 \(process PID\)", "Inferior"),
    (r"\n\n+", "\n"),
];

#[track_caller]
pub fn outline(gpu: &Gpu, program: &Program, commands: &str) -> String {
    static COMPILED: LazyLock<[(Regex, &str); RULES.len()]> =
        LazyLock::new(|| RULES.map(|(pattern, text)| (Regex::new(pattern).unwrap(), text)));
    let transcript = Debugger::on_gpu(gpu, program).transcript(commands);
    let short = COMPILED.iter().fold(transcript, |text, (rule, with)| rule.replace_all(&text, *with).into());
    with_marks(program, &short)
}

fn with_marks(program: &Program, text: &str) -> String {
    let source = fs::read_to_string(&program.source).unwrap();
    let place = Regex::new(&format!(r"{}:(\d+)", program.source.file_name().unwrap().display())).unwrap();
    let mark = |found: &Captures| {
        let line = source.lines().nth(found[1].parse::<usize>().unwrap() - 1).unwrap_or_default();
        line.rfind('@').map_or(&found[0], |start| &line[start..]).to_string()
    };
    place.replace_all(text, mark).into()
}

/// One GPU of each wave size, or the one real GPU.
pub fn both_wave_sizes() -> Vec<Gpu> {
    let mut gpus = Gpu::each();
    if gpus.len() > 2 {
        gpus.retain(|gpu| gpu.architecture != "gfx942");
    }
    gpus
}
