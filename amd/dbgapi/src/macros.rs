//! Declares the header's enumerations and bit sets.
//!
//! Each names its prefix in the header, and its members carry the header's names, so that a test
//! can check every number.

macro_rules! enumeration {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident = $prefix:literal {
            $($(#[$member_meta:meta])* $member:ident = $value:literal,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        $visibility enum $name {
            $($(#[$member_meta])* $member = $value,)*
        }

        impl $crate::abi::Answer for $name {
            type Raw = u32;

            fn from_raw(raw: u32) -> $crate::Result<Self> {
                match raw {
                    $($value => Ok(Self::$member),)*
                    _ => Err($crate::Error::UnknownValue { of: stringify!($name), value: raw.into() }),
                }
            }
        }

        constants!($name, $prefix, $($member = $value),*);
    };
}

macro_rules! bit_set {
    (
        $(#[$meta:meta])*
        pub struct $name:ident = $prefix:literal { $($(#[doc = $doc:literal])* $member:ident = $bit:literal,)* }
    ) => {
        bitflags::bitflags! {
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u32 {
                $($(#[doc = $doc])* const $member = 1 << $bit;)*
            }
        }

        impl $crate::abi::Answer for $name {
            type Raw = u32;

            fn from_raw(raw: u32) -> $crate::Result<Self> {
                Ok(Self::from_bits_retain(raw))
            }
        }

        constants!($name, $prefix, $($member = 1 << $bit),*);
    };
}

macro_rules! constants {
    ($name:ident, $prefix:literal, $($member:ident = $value:expr),*) => {
        #[cfg(test)]
        impl $name {
            pub(crate) const CONSTANTS: &[(&str, &str, i64)] = &[$(($prefix, stringify!($member), $value)),*];
        }
    };
}
