//! What the arguments of `view`, `diff` and `capture` name.

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::BreakpointId;
use wavebreak_api::grid::{Source, Tolerance};

use crate::command::arguments::{outermost, parse_path, required, split_first, unquote};

/// The first word, which spaces within brackets or quotes do not end, and the trimmed rest.
pub fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (word, rest) =
        text.split_at(text.find(outermost("()[]{}", char::is_whitespace)).unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// What precedes the last word, and that word.
pub fn split_last_word(text: &str) -> (&str, &str) {
    let last = words(text).pop().unwrap_or_default();
    (text.trim().strip_suffix(last).unwrap_or_default().trim_end(), last)
}

fn words(mut text: &str) -> Vec<&str> {
    let next = || {
        let word;
        (word, text) = split_word(text);
        Some(word).filter(|word| !word.is_empty())
    };
    std::iter::from_fn(next).collect()
}

/// `64x32`.
pub fn shape(word: &str) -> Option<Vec<u64>> {
    let extent =
        |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?;
    word.split('x').map(extent).collect::<Option<_>>().filter(|_| !word.starts_with("0x"))
}

/// `ARRAY [SHAPE]`, `capture N`, `multi-watch EXPRESSION` or `FILE.npy`.
pub fn source(text: &str) -> Result<Source> {
    let text = required(text.trim(), "an array, a pointer and a shape, \"capture N\" or a .npy file")?;
    let with_shape =
        text.rsplit_once(char::is_whitespace).and_then(|(array, last)| Some((array.trim(), shape(last)?)));
    let is_whole =
        |array: &str| array.ends_with(|last: char| last.is_alphanumeric() || "_)]$'".contains(last));
    Ok(match split_first(text) {
        ("capture", number) if let Ok(number) = number.parse() => Source::Capture(BreakpointId(number)),
        ("multi-watch", expression) if !expression.is_empty() => {
            Source::MultiWatch { expression: expression.into() }
        }
        _ if unquote(text).ends_with(".npy") => Source::File(parse_path(text)?),
        _ => {
            let (expression, shape) =
                with_shape.filter(|(array, _)| is_whole(array)).unwrap_or((text, Vec::new()));
            Source::Array { expression: expression.into(), shape }
        }
    })
}

/// `A B`, with the tolerances before or after them.
pub fn difference(text: &str) -> Result<Source> {
    let (mut tolerance, mut operands) = (Tolerance::default(), Vec::<String>::new());
    let mut words = words(text).into_iter();
    while let Some(word) = words.next() {
        let mut amount = || {
            let amount = words.next().and_then(|amount| amount.parse().ok());
            amount
                .filter(|amount| (0.0..f64::INFINITY).contains(amount))
                .with_context(|| format!("{word} needs a number that is not negative."))
        };
        let is_option = |option: &str| word.len() > 1 && option.starts_with(word);
        match operands.last_mut() {
            _ if is_option("-tolerance") => tolerance.absolute = amount()?,
            _ if is_option("-relative") => tolerance.relative = amount()?,
            _ if word.starts_with('-') && word.len() > 1 => {
                bail!("Unrecognized option \"{word}\"; there are -tolerance and -relative.")
            }
            Some(last) if shape(word).is_some() || last == "multi-watch" => *last += &format!(" {word}"),
            _ => operands.push(word.into()),
        }
    }
    ensure!(operands.len() == 2, "Name two arrays; put one that has spaces in it in parentheses.");
    Ok(Source::Difference {
        left: operand(&operands[0])?.into(),
        right: operand(&operands[1])?.into(),
        tolerance,
    })
}

/// Parentheses belong to a plain expression, and may also hold all of `capture 2` or `in 64x32`.
fn operand(text: &str) -> Result<Source> {
    match text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).map(source) {
        Some(Ok(Source::Array { shape, .. })) if shape.is_empty() => source(text),
        Some(inner) => inner,
        None => source(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array(expression: &str, shape: &[u64]) -> Source {
        Source::Array { expression: expression.into(), shape: shape.into() }
    }

    #[test]
    fn a_last_number_is_a_shape_unless_the_expression_needs_it() {
        assert_eq!(source("in + 4 64x32").unwrap(), array("in + 4", &[64, 32]));
        assert_eq!(source("(float *) p 8").unwrap(), array("(float *) p", &[8]));
        for whole in ["*p @ 8", "p + 4", "(int *) 0x1000"] {
            assert_eq!(source(whole).unwrap(), array(whole, &[]));
        }
    }

    #[test]
    fn a_difference_has_two_operands_and_options_anywhere() {
        let expected = Source::Difference {
            left: array("(p + 1)", &[4, 2]).into(),
            right: Source::Capture(BreakpointId(3)).into(),
            tolerance: Tolerance { absolute: 1e-6, relative: 0.5 },
        };
        assert_eq!(difference("-tol 1e-6 (p + 1) 4x2 capture 3 -relative 0.5").unwrap(), expected);
    }
}
