//! What the names of outlined functions say.
//!
//! | Compiler | The region's entry | A construct nested in it |
//! |---|---|---|
//! | clang | `__omp_offloading_ID_ID_sweep_l88`, then `…_debug__` | `…_omp_outlined`, then `…_debug__` |
//! | flang | `__omp_offloading_ID_ID__QPsweep_l88` | `…..omp_par.N`, numbered from the inside |
//! | GCC | `sweep._omp_fn.N` | `sweep._omp_fn.N`, numbered from the outside |

use crate::FORTRAN_MAIN_SYMBOLS;
use crate::names::demangle;

pub(super) const LLVM_PREFIX: &str = "__omp_offloading_";
pub(super) const GCC_INFIX: &str = "._omp_fn.";
const CLANG_BODY: &str = "_debug__";
const FLANG_NESTED: &str = "..omp_par";

/// Whether a compiler has made this function out of part of another.
pub fn is_outlined(name: &str) -> bool {
    name.contains(LLVM_PREFIX) || name.contains(GCC_INFIX)
}

#[derive(Debug, PartialEq)]
pub(super) struct LlvmName<'a> {
    /// The name of the region's entry, with which those of its other functions begin.
    pub entry: &'a str,
    /// The linkage name of the function that has the directive.
    pub within: &'a str,
    pub line: u32,
}

impl LlvmName<'_> {
    pub fn parse(name: &str) -> Option<LlvmName<'_>> {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let (mark, _) = name.rmatch_indices("_l").find(|&(start, _)| digits(&name[start + 2..]) > 0)?;
        let within = name[..mark].strip_prefix(LLVM_PREFIX)?.splitn(3, '_').nth(2)?;
        let line = &name[mark + 2..][..digits(&name[mark + 2..])];
        let end = mark + 2 + line.len();
        // Further regions on the same line are numbered.
        let ordinal = name[end..].strip_prefix('_').map(digits).filter(|&length| length > 0);
        let entry = &name[..end + ordinal.map_or(0, |length| length + 1)];
        Some(LlvmName { entry, within, line: line.parse().ok()? })
    }
}

/// Greater for a function whose code is nested in another's.
pub(super) fn depth(name: &str) -> u32 {
    let number = |text: &str| text.split('.').find_map(|part| part.parse().ok()).unwrap_or(0);
    match (name.split_once(GCC_INFIX), name.split_once(FLANG_NESTED)) {
        (Some((_, rest)), _) => number(rest),
        (_, Some((_, rest))) => u32::MAX - number(rest),
        _ => name.matches(CLANG_BODY).count() as u32,
    }
}

/// Clang puts each body behind a function that only passes the arguments on.
pub(super) fn is_clang_wrapper(name: &str) -> bool {
    name.contains("omp_outlined") && !is_clang_body(name)
}

pub(super) fn is_clang_body(name: &str) -> bool {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.').ends_with(CLANG_BODY)
}

/// A function's name as its source has it; for a Fortran procedure, without its module.
pub(super) fn source_name(linkage_name: &str, is_fortran: bool) -> String {
    let of_flang = || linkage_name.strip_prefix("_Q")?.rsplit(|c: char| c.is_ascii_uppercase()).next();
    let of_gfortran = || Some(linkage_name.strip_prefix("__")?.split_once("_MOD_")?.1);
    match of_flang().or_else(of_gfortran) {
        _ if FORTRAN_MAIN_SYMBOLS.contains(&linkage_name) => "the main program".to_owned(),
        Some(name) => name.to_owned(),
        None if is_fortran => linkage_name.strip_suffix('_').unwrap_or(linkage_name).to_owned(),
        None => demangle::without_parameters(linkage_name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_may_look_like_a_line_number() {
        let entry = "__omp_offloading_fe_98_norm_l2_l88_1";
        let name = format!("{entry}_debug___omp_outlined");
        assert_eq!(LlvmName::parse(&name), Some(LlvmName { entry, within: "norm_l2", line: 88 }));
        assert_eq!(LlvmName::parse("__omp_offloading_l1"), None);
    }

    #[test]
    fn procedures_lose_their_decoration() {
        for name in ["sweep", "_QPsweep", "_QMheatFouterPsweep", "__heat_MOD_sweep", "_Z5sweepPd"] {
            assert_eq!(source_name(name, false), "sweep");
        }
        assert_eq!([true, false].map(|is_fortran| source_name("sweep_", is_fortran)), ["sweep", "sweep_"]);
    }
}
