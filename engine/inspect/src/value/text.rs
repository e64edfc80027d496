//! Characters and strings as C literals. What cannot be printed is always escaped.

use std::fmt::Write;

/// How a character type is stored and marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// Of one code unit, in bytes.
    pub width: usize,
    pub prefix: &'static str,
    /// Around a string.
    quote: char,
}

impl Encoding {
    pub const NARROW: Encoding = Encoding { width: 1, prefix: "", quote: '"' };
    pub const FORTRAN: Encoding = Encoding { quote: '\'', ..Encoding::NARROW };
    pub const WIDE: Encoding = Encoding { width: 4, prefix: "L", quote: '"' };
    pub const UTF16: Encoding = Encoding { width: 2, prefix: "u", quote: '"' };
    pub const UTF32: Encoding = Encoding { width: 4, prefix: "U", quote: '"' };

    /// A character literal, such as `L'a'`.
    pub fn character(self, out: &mut String, unit: u32) {
        let glyph = self.decode(&unit.to_le_bytes()[..self.width]);
        self.write_character(out, glyph[0]);
    }

    /// A string literal with long runs folded, such as `"ab", 'x' <repeats 30 times>`. Shows about
    /// `limit` characters, and returns whether that was all of them.
    pub fn string(self, out: &mut String, bytes: &[u8], limit: usize, repeat_threshold: usize) -> bool {
        let glyphs = self.decode(bytes);
        let (mut shown, mut open) = (0, false);
        for run in glyphs.chunk_by(|left, right| left == right) {
            if shown >= limit {
                break;
            }
            let folded = run.len() > repeat_threshold;
            if open && folded {
                out.push(self.quote);
            }
            if shown > 0 && (folded || !open) {
                out.push_str(", ");
            }
            if folded {
                self.write_character(out, run[0]);
                _ = write!(out, " <repeats {} times>", run.len());
            } else {
                if !open {
                    _ = write!(out, "{}{}", self.prefix, self.quote);
                }
                run.iter().for_each(|glyph| glyph.write(out, self.quote));
            }
            (shown, open) = (shown + run.len(), !folded);
        }
        if shown == 0 {
            _ = write!(out, "{}{1}{1}", self.prefix, self.quote);
        } else if open {
            out.push(self.quote);
        }
        shown == glyphs.len()
    }

    fn write_character(self, out: &mut String, glyph: Glyph) {
        _ = write!(out, "{}'", self.prefix);
        glyph.write(out, '\'');
        out.push('\'');
    }

    fn decode(self, bytes: &[u8]) -> Vec<Glyph> {
        match self.width {
            1 => bytes
                .utf8_chunks()
                .flat_map(|chunk| {
                    let invalid = chunk.invalid().iter().map(|&byte| Glyph::Invalid(byte.into()));
                    chunk.valid().chars().flat_map(Glyph::of_utf8).chain(invalid)
                })
                .collect(),
            2 => char::decode_utf16(bytes.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)))
                .map(|decoded| match decoded {
                    Ok(character) => Glyph::Valid(character),
                    Err(error) => Glyph::Invalid(error.unpaired_surrogate().into()),
                })
                .collect(),
            _ => (bytes.as_chunks().0.iter().map(|&unit| u32::from_le_bytes(unit)))
                .map(|code| char::from_u32(code).map_or(Glyph::Invalid(code), Glyph::Valid))
                .collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Glyph {
    Valid(char),
    Invalid(u32),
}

impl Glyph {
    /// A character that cannot be printed is shown as the bytes that encode it.
    fn of_utf8(character: char) -> impl Iterator<Item = Glyph> {
        let whole = character.is_ascii() || is_printable(character);
        let mut bytes = [0; 4];
        let length = if whole { 0 } else { character.encode_utf8(&mut bytes).len() };
        let escaped = bytes.into_iter().take(length).map(|byte| Glyph::Invalid(byte.into()));
        whole.then_some(Glyph::Valid(character)).into_iter().chain(escaped)
    }

    fn write(self, out: &mut String, quote: char) {
        const NAMED: [char; 7] = ['a', 'b', 't', 'n', 'v', 'f', 'r'];
        let code = match self {
            Glyph::Valid(character) if character == quote || character == '\\' => {
                return out.extend(['\\', character]);
            }
            Glyph::Valid(character @ '\x07'..='\r') => {
                return out.extend(['\\', NAMED[character as usize - 7]]);
            }
            Glyph::Valid(character) if is_printable(character) => return out.push(character),
            Glyph::Valid(character) => character.into(),
            Glyph::Invalid(code) => code,
        };
        _ = if code <= 0o777 { write!(out, "\\{code:03o}") } else { write!(out, "\\x{code:x}") };
    }
}

/// Leaves out what would move the cursor or reorder the line.
fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
