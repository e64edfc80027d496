//! Linkage names as a programmer would write them. Anything that is not mangled stays as it is.

use cpp_demangle::{DemangleOptions, Symbol};

pub(crate) fn with_parameters(linkage_name: &str) -> String {
    demangle(linkage_name, DemangleOptions::new().no_return_type())
}

pub(crate) fn without_parameters(linkage_name: &str) -> String {
    demangle(linkage_name, DemangleOptions::new().no_return_type().no_params())
}

fn demangle(linkage_name: &str, options: DemangleOptions) -> String {
    let symbol = linkage_name.starts_with("_Z").then(|| Symbol::new(linkage_name).ok()).flatten();
    match symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok()) {
        Some(name) => special_name(&name).unwrap_or(name),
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
