//! The flags with which each compiler makes code that can be debugged. Advice, manual and tests all go by them.

use super::gpus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// No GPU code.
    Host,
    Hip,
    OpenMp,
    OpenAcc,
}

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub compilers: &'static [&'static str],
    pub model: Model,
    /// With `ARCH` for the GPU's architecture.
    pub template: &'static str,
}

const GCC: &[&str] = &["gcc", "g++", "gfortran"];
const LLVM: &[&str] = &["clang", "clang++", "flang"];
/// Debian's OpenMP device runtime calls a `vprintf` that nothing defines, which shows only without optimisation.
const FOR_DEBIAN_ONLY: &str = " -Xoffload-linker --defsym=vprintf=__omp_rtl_debug_kind";

/// LLVM optimises device code when it links unless it is told `-O0`, and hipcc does when it compiles.
pub const RECIPES: &[Recipe] = &[
    Recipe { compilers: &["hipcc"], model: Model::Hip, template: "--offload-arch=ARCH -g -O0" },
    Recipe {
        compilers: LLVM,
        model: Model::OpenMp,
        template: "-fopenmp --offload-arch=ARCH -g -O0 -Xoffload-linker --defsym=vprintf=__omp_rtl_debug_kind",
    },
    Recipe {
        compilers: GCC,
        model: Model::OpenMp,
        template: "-fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=ARCH -g -O0",
    },
    Recipe {
        compilers: GCC,
        model: Model::OpenAcc,
        template: "-fopenacc -foffload=amdgcn-amdhsa -foffload-options=-march=ARCH -g -O0",
    },
    Recipe { compilers: GCC, model: Model::Host, template: "-g -O0" },
    Recipe { compilers: LLVM, model: Model::Host, template: "-g -O0" },
];

impl Model {
    pub fn name(self) -> &'static str {
        match self {
            Model::Host => "host code only",
            Model::Hip => "HIP",
            Model::OpenMp => "OpenMP offloading",
            Model::OpenAcc => "OpenACC",
        }
    }
}

impl Recipe {
    pub fn find(compiler: &str, model: Model) -> Option<&'static Recipe> {
        RECIPES.iter().find(|recipe| recipe.model == model && recipe.compilers.contains(&compiler))
    }

    /// For a GPU such as `gfx942`, with Debian's build of the compiler.
    pub fn flags(&self, architecture: &str) -> Vec<String> {
        // Debian's GCC has its libraries for the newer GPUs only by family.
        let family =
            gpus::family(architecture).filter(|family| self.compilers == GCC && *family != "gfx9-generic");
        self.template.replace("ARCH", family.unwrap_or(architecture)).split(' ').map(str::to_owned).collect()
    }

    pub(super) fn command(&self, compiler: &str, architecture: &str, is_debians: bool) -> String {
        let command = format!("{compiler} {}", self.flags(architecture).join(" "));
        if is_debians { command } else { command.replace(FOR_DEBIAN_ONLY, "") }
    }
}
