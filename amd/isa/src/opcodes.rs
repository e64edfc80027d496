//! The name of each opcode: the one thing, besides field positions, in which architectures differ.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::Architecture;

/// Names by format and opcode. The format is spelled as in AMD's manuals, such as `SOP2`.
type Table = FxHashMap<(&'static str, u32), &'static str>;

pub fn name(architecture: Architecture, format: &'static str, opcode: u32) -> Option<&'static str> {
    static TABLES: [OnceLock<Table>; Architecture::ALL.len()] = [const { OnceLock::new() }; _];
    TABLES[architecture as usize]
        .get_or_init(|| parse(listings(architecture)))
        .get(&(format, opcode))
        .copied()
}

fn listings(architecture: Architecture) -> &'static [&'static str] {
    const GFX9: &str = include_str!("opcodes/gfx9.txt");
    match architecture {
        Architecture::Gfx90a => &[GFX9, include_str!("opcodes/gfx90a.txt")],
        Architecture::Gfx942 => &[GFX9, include_str!("opcodes/gfx942.txt")],
        Architecture::Gfx1100 => &[include_str!("opcodes/gfx1100.txt")],
    }
}

fn parse(listings: &[&'static str]) -> Table {
    let mut table = Table::default();
    let mut format = "";
    for line in listings.iter().flat_map(|listing| listing.lines()) {
        let mut words = line.split_whitespace();
        if line.starts_with('[') {
            format = line.trim_matches(['[', ']']);
        } else if let Some(Ok(first)) = words.next().map(str::parse) {
            table.extend((first..).zip(words).map(|(opcode, name)| ((format, opcode), name)));
        }
    }
    table
}
