//! Which compiler wrote a unit, and from which language.

use gimli::DwLang;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    C,
    /// HIP too, which older compilers do not tell apart.
    Cpp,
    OpenCl,
    Fortran,
    Rust,
    Assembly,
    Other,
}

impl Language {
    pub(crate) fn from_dwarf(language: DwLang) -> Language {
        // The numbers are newer than gimli's constants: dwarfstd.org/languages.html.
        match language.0 {
            0x01 | 0x02 | 0x0c | 0x1d | 0x2c | 0x3e => Language::C,
            0x04 | 0x19 | 0x1a | 0x21 | 0x2a | 0x2b | 0x30 | 0x3a => Language::Cpp,
            0x15 => Language::OpenCl,
            0x07 | 0x08 | 0x0e | 0x22 | 0x23 | 0x2d | 0x3f => Language::Fortran,
            0x1c => Language::Rust,
            0x31 | 0x8001 => Language::Assembly,
            _ => Language::Other,
        }
    }

    /// As gdb calls it.
    pub fn name(self) -> &'static str {
        match self {
            Language::C => "c",
            Language::Cpp => "c++",
            Language::OpenCl => "opencl",
            Language::Fortran => "fortran",
            Language::Rust => "rust",
            Language::Assembly => "asm",
            Language::Other => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compiler {
    Gcc,
    /// Upstream clang or flang.
    Llvm,
    /// AMD's own clang or flang.
    AmdLlvm,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Producer {
    pub compiler: Compiler,
    /// Zero when it is not known.
    pub major_version: u32,
    pub text: String,
}

impl Producer {
    /// From the text of `DW_AT_producer`.
    pub fn parse(text: &str) -> Producer {
        let is_llvm = text.contains("clang") || text.contains("flang");
        let compiler = match is_llvm {
            _ if text.starts_with("GNU ") => Compiler::Gcc,
            true if text.contains("AMD ") || text.contains("ROCm") => Compiler::AmdLlvm,
            true => Compiler::Llvm,
            false => Compiler::Other,
        };
        let major_version = text.split(' ').find_map(|word| word.split_once('.')?.0.parse().ok());
        Producer { compiler, major_version: major_version.unwrap_or(0), text: text.to_owned() }
    }

    /// GCC's link-time compiler, which is also what builds a program's offloaded code.
    pub(crate) fn is_gcc_at_link_time(&self) -> bool {
        self.text.starts_with("GNU GIMPLE")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_compilers_and_versions_apart() {
        for (text, compiler, major_version) in [
            ("GNU C17 12.2.0 -mtune=generic -g", Compiler::Gcc, 12),
            ("Debian clang version 21.1.8 (3)", Compiler::Llvm, 21),
            ("AMD clang version 22.0.0git", Compiler::AmdLlvm, 22),
            ("by hand", Compiler::Other, 0),
        ] {
            assert_eq!(Producer::parse(text), Producer { compiler, major_version, text: text.to_owned() });
        }
    }
}
