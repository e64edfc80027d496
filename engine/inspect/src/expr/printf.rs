//! gdb's `printf`: C's conversions, applied in the debugger.

use anyhow::{Result, anyhow, ensure};
use wavebreak_api::{PrintOptions, Purpose};

use super::Context;
use super::c::lexer::{closing_quote, unescape};
use crate::value::float::Real;
use crate::value::{Style, Target, Value, low_bits, types};

const WIDEST_FIELD: usize = 10_000;

/// One `%` and what follows it.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// Of an integer, as `h`, `l` and their like give it.
    bits: u32,
    letter: char,
}

impl Context<'_> {
    /// `text` is `"FORMAT", EXPRESSION, ...`.
    pub fn printf(&mut self, text: &str) -> Result<String> {
        let inside =
            text.trim_start().strip_prefix('"').ok_or_else(|| anyhow!("Bad format string, missing '\"'."))?;
        let end =
            closing_quote(inside, b'"').ok_or_else(|| anyhow!("Bad format string, non-terminated '\"'"))?;
        let bytes: Vec<_> = unescape(&inside[..end], false)?.into_iter().map(|unit| unit as u8).collect();
        let rest = inside[end + 1..].trim();
        ensure!(rest.is_empty() || rest.starts_with(','), "Invalid argument syntax");
        self.with_parsed(&format!("0{rest}"), Purpose::Execute, |evaluator, list| {
            let arguments: Result<Vec<_>> = list
                .comma_separated()
                .into_iter()
                .skip(1)
                .map(|argument| evaluator.operand(argument))
                .collect();
            format(&evaluator.target, &String::from_utf8_lossy(&bytes), &arguments?)
        })
    }
}

fn format(target: &Target, mut template: &str, arguments: &[Value]) -> Result<String> {
    let wrong_count = || anyhow!("Wrong number of arguments for specified format-string");
    let (mut out, mut arguments) = (String::new(), arguments.iter());
    while let Some((literal, rest)) = template.split_once('%') {
        out += literal;
        template = rest;
        out += &match Conversion::take(&mut template)? {
            Conversion { letter: '%', .. } => "%".into(),
            conversion => conversion.apply(target, arguments.next().ok_or_else(wrong_count)?)?,
        };
    }
    arguments.next().map_or(Ok(out + template), |_| Err(wrong_count()))
}

fn wide_character(code: u32) -> char {
    char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn take_while<'a>(text: &mut &'a str, allowed: &str) -> &'a str {
    let (taken, rest) =
        text.split_at(text.find(|character| !allowed.contains(character)).unwrap_or(text.len()));
    *text = rest;
    taken
}

fn take_number(text: &mut &str) -> Result<usize> {
    ensure!(!text.starts_with('*'), "`*' not supported for precision or width in printf");
    let digits = format!("0{}", take_while(text, "0123456789"));
    digits
        .parse()
        .ok()
        .filter(|number| *number <= WIDEST_FIELD)
        .ok_or_else(|| anyhow!("A field is at most {WIDEST_FIELD} wide."))
}

impl<'a> Conversion<'a> {
    fn take(text: &mut &'a str) -> Result<Conversion<'a>> {
        let (flags, width) = (take_while(text, "-+ #0'"), take_number(text)?);
        let precision = (!take_while(text, ".").is_empty()).then(|| take_number(text)).transpose()?;
        let bits = match take_while(text, "hlLzjt") {
            "hh" => 8,
            "h" => 16,
            "" => 32,
            _ => 64,
        };
        let letter = text
            .chars()
            .next()
            .ok_or_else(|| anyhow!("Incomplete format specifier at end of format string"))?;
        ensure!("%diuxXocspfFeEgGV".contains(letter), "Unrecognized format specifier '{letter}' in printf");
        *text = &text[1..];
        Ok(Conversion { flags, width, precision, bits, letter })
    }

    fn apply(&self, target: &Target, value: &Value) -> Result<String> {
        let text = match self.letter {
            'V' => target.print(value, &PrintOptions::default(), Style::Listed)?,
            's' if types::as_pointer(&value.ty).is_some() && target.is_null(value)? => "(null)".into(),
            's' if self.is_wide() => {
                let text = target.text_in_units(value, size_of::<u32>())?;
                let units = text.as_chunks().0.iter().take(self.precision.unwrap_or(usize::MAX));
                units.map(|&unit| wide_character(u32::from_le_bytes(unit))).collect()
            }
            's' => {
                let text = target.text(value)?;
                String::from_utf8_lossy(&text[..self.precision.unwrap_or(usize::MAX).min(text.len())])
                    .into_owned()
            }
            'c' if self.is_wide() => wide_character(target.integer(value)? as u32).into(),
            'c' => char::from(target.integer(value)? as u8).into(),
            'p' => match target.as_address(value)? {
                address if address == Default::default() => "(nil)".into(),
                address => address.to_string(),
            },
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' => return Ok(self.real(target.complex(value)?[0])),
            _ => return Ok(self.integer(target.integer(&target.decayed(value.clone())?)?)),
        };
        Ok(self.padded("", &text, false))
    }

    /// `%ls` and `%lc` take `wchar_t`.
    fn is_wide(&self) -> bool {
        self.bits == 64
    }

    fn integer(&self, number: i128) -> String {
        let (bits, unused) = (number as u128 & low_bits(self.bits), 128 - self.bits);
        let signed = (number << unused) >> unused;
        let is_marked = self.flags.contains('#') && bits != 0;
        let (prefix, digits) = match self.letter {
            'x' | 'X' => (if is_marked { "0x" } else { "" }, format!("{bits:x}")),
            'o' => (if is_marked { "0" } else { "" }, format!("{bits:o}")),
            'u' => ("", bits.to_string()),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        self.padded(prefix, &format!("{digits:0>0$}", self.precision.unwrap_or(0)), self.precision.is_none())
    }

    fn real(&self, real: Real) -> String {
        let is_negative = real.to_f64().is_sign_negative();
        let (magnitude, precision) = (if is_negative { -real } else { real }, self.precision.unwrap_or(6));
        let digits = match self.letter.to_ascii_lowercase() {
            'f' if real.is_finite() => magnitude.fixed(precision),
            'e' if real.is_finite() => magnitude.decimal(precision + 1).scientific(),
            _ => magnitude.general(precision),
        };
        self.padded(self.sign(is_negative), &digits, real.is_finite())
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative {
            "-"
        } else {
            ["+", " "].into_iter().find(|flag| self.flags.contains(flag)).unwrap_or_default()
        }
    }

    fn padded(&self, prefix: &str, body: &str, allows_zeros: bool) -> String {
        let fill = |filler: &str| filler.repeat(self.width.saturating_sub(prefix.len() + body.len()));
        let text = match (self.flags.contains('-'), allows_zeros && self.flags.contains('0')) {
            (true, _) => format!("{prefix}{body}{}", fill(" ")),
            (_, true) => format!("{prefix}{}{body}", fill("0")),
            _ => format!("{}{prefix}{body}", fill(" ")),
        };
        if "XFEG".contains(self.letter) { text.to_uppercase() } else { text }
    }
}
