//! Splits a C or C++ expression into tokens.

use anyhow::{Result, anyhow, bail};

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Integer(IntegerLiteral),
    Float {
        digits: &'a str,
        suffix: Option<char>,
    },
    Character {
        code: u32,
        prefix: &'a str,
    },
    /// Without the closing zero: bytes, or for a wide string code points.
    String {
        units: Vec<u32>,
        prefix: &'a str,
    },
    Word(&'a str),
    /// `'file.c'` or `'odd name'`.
    Quoted(&'a str),
    /// What follows a `$`.
    Dollar(&'a str),
    Punctuation(&'static str),
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntegerLiteral {
    pub value: u64,
    pub decimal: bool,
    pub unsigned: bool,
    /// How many `l`s follow it.
    pub longs: usize,
}

#[derive(Clone, Debug)]
pub struct Spanned<'a> {
    pub token: Token<'a>,
    pub start: usize,
    pub end: usize,
}

/// Longer ones come before their prefixes.
const PUNCTUATION: [&str; 49] = [
    "<<=", ">>=", "->*", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=",
    "/=", "%=", "&=", "|=", "^=", "::", ".*", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">",
    "=", "?", ":", ",", ".", "(", ")", "[", "]", "{", "}", "@", "#",
];

const OPERATOR_WORDS: [(&str, &str); 8] = [
    ("and", "&&"),
    ("or", "||"),
    ("not", "!"),
    ("not_eq", "!="),
    ("bitand", "&"),
    ("bitor", "|"),
    ("xor", "^"),
    ("compl", "~"),
];

/// The operator that C++ spells as `word`.
pub fn operator_word(word: &str) -> Option<&'static str> {
    OPERATOR_WORDS.iter().find(|(spelling, _)| *spelling == word).map(|(_, operator)| *operator)
}

pub fn tokenize(text: &str) -> Result<Vec<Spanned<'_>>> {
    tokenize_with(text, |rest, _| next_token(rest))
}

/// `next` gives the token that a text begins with and its length, given any token that it touches.
/// The last token is always [`Token::End`].
pub fn tokenize_with<'a>(
    text: &'a str,
    next: impl Fn(&'a str, Option<&Token>) -> Result<(Token<'a>, usize)>,
) -> Result<Vec<Spanned<'a>>> {
    let mut tokens: Vec<Spanned> = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let start = text.len() - rest.len();
        let (token, length) =
            next(rest, tokens.last().filter(|last| last.end == start).map(|last| &last.token))?;
        tokens.push(Spanned { token, start, end: start + length });
        rest = rest[length..].trim_start();
    }
    tokens.push(Spanned { token: Token::End, start: text.len(), end: text.len() });
    Ok(tokens)
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

pub fn leading_word(text: &str) -> &str {
    &text[..text.find(|character| !is_word_character(character)).unwrap_or(text.len())]
}

fn next_token(text: &str) -> Result<(Token<'_>, usize)> {
    let starts_with_digit = |text: &str| text.starts_with(|character: char| character.is_ascii_digit());
    if starts_with_digit(text.strip_prefix('.').unwrap_or(text)) {
        let number = leading_number(text);
        return Ok((parse_number(number)?, number.len()));
    }
    let word = leading_word(text);
    if matches!(word, "" | "L" | "u" | "U" | "u8") && text[word.len()..].starts_with(['"', '\'']) {
        return quotation(text, word);
    }
    if !word.is_empty() {
        return Ok((word.strip_prefix('$').map_or(Token::Word(word), Token::Dollar), word.len()));
    }
    match PUNCTUATION.into_iter().find(|punctuation| text.starts_with(punctuation)) {
        Some(punctuation) => Ok((Token::Punctuation(punctuation), punctuation.len())),
        None => bail!("Invalid character '{}' in expression.", text.chars().next().unwrap_or_default()),
    }
}

fn strip_hexadecimal_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

fn leading_number(text: &str) -> &str {
    let exponent = if strip_hexadecimal_prefix(text).is_some() { b'p' } else { b'e' };
    let mut previous = 0u8;
    let belongs = |&byte: &u8| {
        let is_exponent_sign = matches!(byte, b'+' | b'-') && previous.eq_ignore_ascii_case(&exponent);
        previous = byte;
        byte.is_ascii_alphanumeric() || byte == b'.' || is_exponent_sign
    };
    &text[..text.bytes().take_while(belongs).count()]
}

fn parse_number(text: &str) -> Result<Token<'_>> {
    let invalid = || anyhow!("Invalid number \"{text}\".");
    let hexadecimal = strip_hexadecimal_prefix(text);
    let float_marks = if hexadecimal.is_some() { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] };
    if text.contains(float_marks) {
        let digits = text.strip_suffix(['f', 'F', 'l', 'L']).unwrap_or(text);
        let suffix = text[digits.len()..].chars().next().map(|suffix| suffix.to_ascii_lowercase());
        return Ok(Token::Float { digits, suffix });
    }

    let body = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let suffix = text[body.len()..].to_ascii_lowercase();
    let (radix, digits) = match (strip_hexadecimal_prefix(body), body.strip_prefix("0b")) {
        (Some(digits), _) => (16, digits),
        (_, Some(digits)) => (2, digits),
        _ if body.len() > 1 && body.starts_with('0') => (8, body),
        _ => (10, body),
    };
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => anyhow!("Numeric constant too large."),
        _ => invalid(),
    })?;
    let (unsigned, longs) = (suffix.contains('u'), suffix.matches('l').count());
    Ok(Token::Integer(IntegerLiteral { value, decimal: radix == 10, unsigned, longs }))
}

fn quotation<'a>(text: &'a str, prefix: &'a str) -> Result<(Token<'a>, usize)> {
    let is_string = text[prefix.len()..].starts_with('"');
    let inside = &text[prefix.len() + 1..];
    let body = match closing_quote(inside, if is_string { b'"' } else { b'\'' }) {
        Some(end) => &inside[..end],
        None if is_string => bail!("Unterminated string in expression."),
        None => bail!("Unmatched single quote."),
    };
    let units = unescape(body, !matches!(prefix, "" | "u8"))?;
    let token = match units[..] {
        _ if is_string => Token::String { units, prefix },
        [] => bail!("A character constant needs a character."),
        [code] => Token::Character { code, prefix },
        _ => Token::Quoted(body),
    };
    Ok((token, prefix.len() + body.len() + 2))
}

/// Where the quotation that `text` is the inside of ends.
pub fn closing_quote(text: &str, quote: u8) -> Option<usize> {
    let mut escaped = false;
    text.bytes().position(|byte| {
        let closes = byte == quote && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    })
}

/// Resolves C's escapes, giving code points if `wide` and else UTF-8 bytes.
pub fn unescape(mut text: &str, wide: bool) -> Result<Vec<u32>> {
    let mut units = Vec::new();
    while let Some(character) = text.chars().next() {
        text = &text[character.len_utf8()..];
        match character {
            '\\' => units.push(escape(&mut text)?),
            _ if wide => units.push(character.into()),
            _ => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
        }
    }
    Ok(units)
}

/// Takes what follows a backslash off the front of `text`.
fn escape(text: &mut &str) -> Result<u32> {
    let Some(letter) = text.chars().next() else { bail!("A backslash ends the text.") };
    if letter.is_digit(8) {
        return escaped_number(text, 8, 3);
    }
    *text = &text[letter.len_utf8()..];
    Ok(match letter {
        'x' | 'U' => escaped_number(text, 16, 8)?,
        'u' => escaped_number(text, 16, 4)?,
        'a' => 0x07,
        'b' => 0x08,
        't' => 0x09,
        'n' => 0x0a,
        'v' => 0x0b,
        'f' => 0x0c,
        'r' => 0x0d,
        'e' => 0x1b,
        other => other.into(),
    })
}

fn escaped_number(text: &mut &str, radix: u32, most_digits: usize) -> Result<u32> {
    let count = text.chars().take(most_digits).take_while(|digit| digit.is_digit(radix)).count();
    let (digits, rest) = text.split_at(count);
    *text = rest;
    u32::from_str_radix(digits, radix).map_err(|_| anyhow!("\\x escape without a following hex digit"))
}
