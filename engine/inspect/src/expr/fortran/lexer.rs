//! Splits a Fortran expression into the tokens that C's cursor walks.

use anyhow::{Result, anyhow, bail};

use crate::expr::c::lexer::{IntegerLiteral, Spanned, Token, leading_word, tokenize_with};

/// Longer ones come before their prefixes. `_` goes before a literal's kind.
const PUNCTUATION: [&str; 26] = [
    "**", "//", "==", "/=", "<=", ">=", "(/", "/)", "+", "-", "*", "/", "<", ">", "=", "%", ":", ",", "(",
    ")", "[", "]", "&", "@", "#", "_",
];

/// What stands between dots, and the token that it is.
const DOTTED: [(&str, &str); 14] = [
    (".eq.", "=="),
    (".ne.", "/="),
    (".lt.", "<"),
    (".le.", "<="),
    (".gt.", ">"),
    (".ge.", ">="),
    (".and.", ".and."),
    (".or.", ".or."),
    (".not.", ".not."),
    (".eqv.", ".eqv."),
    (".neqv.", ".neqv."),
    (".xor.", ".neqv."),
    (".true.", ".true."),
    (".false.", ".false."),
];

pub fn tokenize(text: &str) -> Result<Vec<Spanned<'_>>> {
    tokenize_with(text, |rest, touching| match touching {
        Some(Token::Integer(_) | Token::Float { .. }) => punctuation(rest),
        _ => next_token(rest),
    })
}

fn next_token(text: &str) -> Result<(Token<'_>, usize)> {
    if leading_digits(text.strip_prefix('.').unwrap_or(text)) > 0 {
        return number(text);
    }
    if let Some(quote) = text.chars().next().filter(|first| matches!(first, '\'' | '"')) {
        return string(text, quote as u8);
    }
    match leading_word(text) {
        "" => punctuation(text),
        word => Ok((word.strip_prefix('$').map_or(Token::Word(word), Token::Dollar), word.len())),
    }
}

fn punctuation(text: &str) -> Result<(Token<'_>, usize)> {
    let plain = || PUNCTUATION.into_iter().find(|mark| text.starts_with(mark)).map(|mark| (mark, mark));
    match dotted(text).or_else(plain) {
        Some((spelling, meaning)) => Ok((Token::Punctuation(meaning), spelling.len())),
        None => bail!("A syntax error in expression, near `{text}'."),
    }
}

fn dotted(text: &str) -> Option<(&'static str, &'static str)> {
    let starts_text =
        |word: &str| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    DOTTED.into_iter().find(|(word, _)| starts_text(word))
}

fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn number(text: &str) -> Result<(Token<'_>, usize)> {
    if let Some(rest) = text.strip_prefix("0x") {
        let length = rest.bytes().take_while(u8::is_ascii_hexdigit).count();
        return Ok((integer(&rest[..length], 16)?, "0x".len() + length));
    }
    let whole = leading_digits(text);
    let mut length = whole;
    // In `1.eq.n` the dot is the operator's.
    if text[length..].starts_with('.') && dotted(&text[length..]).is_none() {
        length += 1 + leading_digits(&text[length + 1..]);
    }
    if let Some(exponent) = text[length..].strip_prefix(['e', 'E', 'd', 'D']) {
        let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if leading_digits(unsigned) > 0 {
            length = text.len() - unsigned.len() + leading_digits(unsigned);
        }
    }
    let digits = &text[..length];
    Ok((if length == whole { integer(digits, 10)? } else { Token::Float { digits, suffix: None } }, length))
}

fn integer(digits: &str, radix: u32) -> Result<Token<'static>> {
    let value = u64::from_str_radix(digits, radix).map_err(|_| anyhow!("Invalid number \"{digits}\"."))?;
    Ok(Token::Integer(IntegerLiteral { value, decimal: radix == 10, unsigned: false, longs: 0 }))
}

/// A doubled quote stands for one; a backslash is no escape.
fn string(text: &str, quote: u8) -> Result<(Token<'_>, usize)> {
    let (mut units, mut rest) = (Vec::new(), &text.as_bytes()[1..]);
    loop {
        rest = match rest {
            [] => bail!("Unterminated string in expression."),
            [first, second, after @ ..] if *first == quote && *second == quote => {
                units.push(quote.into());
                after
            }
            [first, after @ ..] if *first == quote => {
                return Ok((Token::String { units, prefix: "" }, text.len() - after.len()));
            }
            [byte, after @ ..] => {
                units.push((*byte).into());
                after
            }
        };
    }
}
