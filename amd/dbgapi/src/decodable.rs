//! Keeps from LLVM's disassembler, which the library uses, the bytes that crash it.
//!
//! LLVM 21 crashes when an operand names a literal that it cannot read, and on some reserved field
//! values. None of these is an instruction, but a user may well disassemble data.

const ROOM: usize = 32;
/// Where no instruction is longer, none of the two-word encodings can take a literal.
const TWO_WORDS: usize = 8;

const LITERAL: u32 = 0xff;
const SDWA: u32 = 0xf9;
const RESERVED_SELECTOR: u32 = 7;
const RESERVED_FILL: u32 = 3;

const VOP3: u32 = 0b110100;
const MUBUF: u32 = 0b111000;
const MTBUF: u32 = 0b111010;
const VOPC: u32 = 0b0111110;
const LAST_COMPARISON: u32 = 0xff;
const V_READLANE: u32 = 0x289;

/// The first instruction of `bytes`, padded so that a literal is never cut short. `None` if it
/// must not be decoded.
pub fn padded(bytes: &[u8], largest_instruction_size: usize) -> Option<[u8; ROOM]> {
    let mut padded = [0; ROOM];
    let length = bytes.len().min(ROOM);
    padded[..length].copy_from_slice(&bytes[..length]);

    let (words, _) = padded.as_chunks();
    let (first, second) = (u32::from_le_bytes(words[0]), u32::from_le_bytes(words[1]));
    let misplaced_literal = largest_instruction_size == TWO_WORDS && names_literal(first, second);
    (!misplaced_literal && !has_reserved_sdwa_field(first, second)).then_some(padded)
}

fn names_literal(first: u32, second: u32) -> bool {
    match field(first, 26, 6) {
        VOP3 => {
            let has_scalar_result = matches!(field(first, 16, 10), 0..=LAST_COMPARISON | V_READLANE);
            [0, 9, 18].into_iter().any(|source| field(second, source, 9) == LITERAL)
                || (has_scalar_result && field(first, 0, 8) == LITERAL)
        }
        MUBUF | MTBUF => field(second, 24, 8) == LITERAL,
        _ => false,
    }
}

fn has_reserved_sdwa_field(first: u32, second: u32) -> bool {
    let is_sdwa = field(first, 31, 1) == 0 && field(first, 0, 9) == SDWA;
    let bad_source = [16, 24].into_iter().any(|selector| field(second, selector, 3) == RESERVED_SELECTOR);
    let bad_result = field(second, 8, 3) == RESERVED_SELECTOR || field(second, 11, 2) == RESERVED_FILL;
    // A comparison keeps its result register in those last bits.
    is_sdwa && (bad_source || (bad_result && field(first, 25, 7) != VOPC))
}

fn field(word: u32, lowest_bit: u32, width: u32) -> u32 {
    (word >> lowest_bit) & ((1 << width) - 1)
}
