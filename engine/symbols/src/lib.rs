//! Reads ELF and DWARF of host programs and GPU code objects.

pub mod location;
