//! The names of functions, variables and types: as linked, as spelt in source, and as typed by a user.

pub(crate) mod demangle;
pub(crate) mod pattern;

use std::hash::Hasher;

pub(crate) const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";
const OPERATOR: &str = "operator";

/// The hash of a name without its scope. Template arguments and tags do not count, so that `max` finds `max<int>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NameHash(u32);

impl NameHash {
    /// `name` may run on past a terminating zero.
    pub(crate) fn of(name: &[u8]) -> NameHash {
        let stem = &name[..memchr::memchr3(0, b'<', b'[', name).unwrap_or(name.len())];
        let mut hasher = rustc_hash::FxHasher::default();
        // Compilers and users space operators differently.
        hasher.write(if starts_with_operator(stem) { OPERATOR.as_bytes() } else { stem });
        NameHash(hasher.finish() as u32)
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn starts_with_operator(name: &[u8]) -> bool {
    name.strip_prefix(OPERATOR.as_bytes())
        .is_some_and(|rest| !rest.first().copied().is_some_and(is_word_byte))
}
