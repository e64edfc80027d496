//! Linkage names as a programmer would write them. Anything that is not mangled stays as it is.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

/// A name may refer back to its own parts, and so double in length with every few letters.
const LONGEST_NAME: usize = 1 << 20;

struct BoundedName(String);

impl fmt::Write for BoundedName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() <= LONGEST_NAME { Ok(()) } else { Err(fmt::Error) }
    }
}

pub(crate) fn with_parameters(linkage_name: &str) -> String {
    demangle(linkage_name, DemangleOptions::new().no_return_type())
}

pub(crate) fn without_parameters(linkage_name: &str) -> String {
    demangle(linkage_name, DemangleOptions::new().no_return_type().no_params())
}

/// A word of `text` that a linkage name must contain if its demangled form contains `text`; empty if none.
pub(crate) fn surviving_word(text: &str) -> &str {
    /// The words that mangling replaces with codes.
    const ENCODED: &str = "std allocator basic_string basic_istream basic_ostream basic_iostream char_traits operator \
        new delete anonymous namespace non-virtual thunk construction vtable VTT typeinfo name guard variable for \
        reference temporary TLS wrapper initialization function clone lambda unnamed type abi const volatile void bool \
        wchar_t char16_t char32_t unsigned short int long __int128 float double true false decltype nullptr_t";
    let is_kept =
        |word: &&str| word.starts_with(|first: char| !first.is_ascii_digit()) && !ENCODED.contains(word);
    text.split("::")
        .map(|word| word.trim_matches(':'))
        .filter(is_kept)
        .max_by_key(|word| word.len())
        .unwrap_or("")
}

fn demangle(linkage_name: &str, options: DemangleOptions) -> String {
    let symbol = linkage_name.starts_with("_Z").then(|| Symbol::new(linkage_name).ok()).flatten();
    let mut name = BoundedName(String::new());
    match symbol.and_then(|symbol| symbol.structured_demangle(&mut name, &options).ok()) {
        Some(()) => special_name(&name.0).unwrap_or(name.0),
        None => linkage_name.to_owned(),
    }
}

/// Turns the demangler's `{vtable(T)}` into what every other tool prints.
fn special_name(name: &str) -> Option<String> {
    let (kind, subject) = name.strip_prefix('{')?.strip_suffix(")}")?.split_once('(')?;
    match kind {
        "vtable" => Some(format!("vtable for {subject}")),
        "vtt" => Some(format!("VTT for {subject}")),
        "virtual override thunk" => {
            let (offset, function) = subject.split_once("}, ")?;
            let prefix = if offset.contains("virtual") { "virtual" } else { "non-virtual" };
            Some(format!("{prefix} thunk to {function}"))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_mangling_keeps_narrow_a_search() {
        assert_eq!(["llvm::Modu", "std::allo", "hipMal", ""].map(surviving_word), ["Modu", "", "hipMal", ""]);
    }

    #[test]
    fn spells_names_as_binutils_does() {
        for (linkage_name, expected) in [
            ("main", "main"),
            ("_ZN2ns3addEii", "ns::add(int, int)"),
            ("_ZTV5Shape", "vtable for Shape"),
            ("_ZTT5Shape", "VTT for Shape"),
            ("_ZThn8_N1A1fEv", "non-virtual thunk to A::f()"),
            ("_ZTv0_n24_N1A1fEv", "virtual thunk to A::f()"),
            ("_Zbroken", "_Zbroken"),
        ] {
            assert_eq!(with_parameters(linkage_name), expected);
        }
    }
}
