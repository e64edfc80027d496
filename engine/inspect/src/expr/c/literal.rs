//! The types and values of literals.

use anyhow::{Result, anyhow};

use super::cursor::Parser;
use super::lexer::{IntegerLiteral, Token};
use crate::value::float::Real;
use crate::value::types::BUILTIN;
use crate::value::{Type, Value};

impl Parser<'_> {
    pub fn literal(&mut self) -> Result<Option<Value>> {
        let value = match *self.peek() {
            Token::Integer(literal) => Value::of_bits(integer_type(literal).clone(), literal.value.into()),
            Token::Float { digits, suffix } => {
                let real = Real::parse(digits).ok_or_else(|| anyhow!("Invalid number \"{digits}\"."))?;
                let ty = match suffix {
                    Some('f') => &BUILTIN.float,
                    Some(_) => &BUILTIN.long_double,
                    None => &BUILTIN.double,
                };
                Value::of_real(ty.clone(), real)
            }
            Token::Character { code, prefix } => Value::of_bits(character_type(prefix).clone(), code.into()),
            Token::String { prefix, .. } => return Ok(Some(self.string(character_type(prefix)))),
            Token::Word(word @ ("true" | "false")) => Value::bool(word == "true"),
            Token::Word("nullptr" | "NULL") => Value::of_bits(Type::void().pointer_to(None), 0),
            _ => return Ok(None),
        };
        self.position += 1;
        Ok(Some(value))
    }

    /// Joins neighbouring strings.
    fn string(&mut self, character: &Type) -> Value {
        let mut text = Vec::new();
        while let Token::String { units, .. } = self.peek() {
            text.extend(units);
            self.position += 1;
        }
        text.push(0);
        let width = character.size().unwrap_or(1) as usize;
        let bytes: Vec<_> =
            text.iter().flat_map(|unit: &u32| unit.to_le_bytes().into_iter().take(width)).collect();
        Value::of_bytes(character.array_of(text.len() as u64), &bytes)
    }
}

fn character_type(prefix: &str) -> &'static Type {
    match prefix {
        "L" => &BUILTIN.wide_char,
        "u" => &BUILTIN.char16,
        "U" => &BUILTIN.char32,
        _ => &BUILTIN.char,
    }
}

/// The first type that C allows for the literal and that can hold it.
fn integer_type(literal: IntegerLiteral) -> &'static Type {
    let IntegerLiteral { value, decimal, unsigned, longs } = literal;
    match longs {
        0 if !unsigned && i32::try_from(value).is_ok() => &BUILTIN.int,
        0 if (unsigned || !decimal) && u32::try_from(value).is_ok() => &BUILTIN.unsigned,
        0 | 1 if !unsigned && i64::try_from(value).is_ok() => &BUILTIN.long,
        0 | 1 => &BUILTIN.unsigned_long,
        _ if !unsigned && i64::try_from(value).is_ok() => &BUILTIN.long_long,
        _ => &BUILTIN.unsigned_long_long,
    }
}
