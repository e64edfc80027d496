//! OpenMP and OpenACC regions, from every compiler that has them, built as docs/reference/compiling.md says.

mod fallback;
mod steps;
mod variables;

use crate::support::debugger::Debugger;
use crate::support::gpu::Gpu;
use crate::support::program::Program;

const MANUAL: &str = include_str!("../../../docs/reference/compiling.md");

/// A compiler and a model.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Pair(&'static str, &'static str);

const CLANG: Pair = Pair("clang", "OpenMP");
const FLANG: Pair = Pair("flang", "OpenMP");
const GCC: Pair = Pair("gcc", "OpenMP");
const GCC_OPENACC: Pair = Pair("gcc", "OpenACC");
const GFORTRAN: Pair = Pair("gfortran", "OpenMP");
const GFORTRAN_OPENACC: Pair = Pair("gfortran", "OpenACC");
const PAIRS: [Pair; 8] = [
    CLANG,
    Pair("clang++", "OpenMP"),
    FLANG,
    GCC,
    Pair("g++", "OpenMP"),
    GCC_OPENACC,
    GFORTRAN,
    GFORTRAN_OPENACC,
];

/// The cell in the last column of the manual's first row that has all of `cells`.
fn last_cell(cells: &[&str]) -> Option<&'static str> {
    let row =
        MANUAL.lines().find(|row| row.starts_with('|') && cells.iter().all(|cell| row.contains(cell)))?;
    Some(row.rsplit('|').nth(1)?.trim().trim_matches('`'))
}

impl Pair {
    fn source(self) -> &'static str {
        match self.0 {
            "flang" | "gfortran" => "sweep.f90",
            "clang++" | "g++" => "sweep.cpp",
            _ => "sweep.c",
        }
    }

    fn is_fortran(self) -> bool {
        self.source().ends_with(".f90")
    }

    /// The mark of its first directive.
    fn directive(self) -> &'static str {
        if self.1 == "OpenACC" { "acc" } else { "omp" }
    }

    fn flags(self, gpu: &Gpu) -> String {
        let flags = last_cell(&[&format!("`{}`", self.0), self.1]).expect("the manual has flags for it");
        let for_gcc =
            last_cell(&[&format!("| {} |", gpu.architecture)]).filter(|_| flags.contains("-march="));
        flags.replace("ARCH", for_gcc.unwrap_or(&gpu.architecture))
    }

    fn build_with(self, flags: &str) -> Program {
        Program::build(self.0, &format!("offload/{}", self.source()), &flags.split(' ').collect::<Vec<_>>())
    }

    fn build(self, gpu: &Gpu) -> Program {
        self.build_with(&self.flags(gpu))
    }

    /// How the frames of its first region are named.
    fn title(self, program: &Program) -> String {
        let within = if self.source().ends_with(".cpp") { "heat::Rod<double>::sweep" } else { "sweep" };
        format!("target region in {within} at {}:{}", self.source(), program.line(self.directive()))
    }

    /// In `commands`, `@directive` stands for the mark of this model's.
    fn debug(self, gpu: &Gpu, commands: &str) -> (Program, String) {
        let program = self.build(gpu);
        let commands = commands.replace("@directive", &format!("@{}", self.directive()));
        let output = Debugger::on_gpu(gpu, &program).transcript(&commands);
        (program, format!("{self:?} on {}\n{output}", gpu.architecture))
    }
}

/// What each `print` has shown.
fn printed(output: &str) -> Vec<&str> {
    output.lines().filter_map(|line| Some(line.strip_prefix('$')?.split_once(" = ")?.1)).collect()
}

/// The marks of the source lines that have been shown, in order.
fn marks(output: &str) -> Vec<&str> {
    let source_lines = output
        .lines()
        .filter(|line| line.split_once('\t').is_some_and(|(number, _)| number.parse::<u32>().is_ok()));
    source_lines.map(|line| line.rsplit_once(" @").map_or("", |(_, mark)| mark)).collect()
}
