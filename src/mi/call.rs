//! The syntax of MI's input: a token, a command's name, its options and its operands.

use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::Focus;

/// One command, and the frame that it is about.
#[derive(Debug, Default)]
pub struct Call {
    pub name: String,
    /// `--thread`, `--lane` and `--frame`.
    pub thread: Option<u64>,
    pub lane: Option<u8>,
    pub frame: Option<u32>,
    /// `--thread-group` and `--language`.
    pub group: Option<String>,
    pub language: Option<String>,
    /// What those come to, with the selection for whichever are missing.
    pub focus: Option<Focus>,
    /// The rest, as it was written.
    pub text: String,
    /// The same, split and unquoted. A handler takes its options out.
    pub words: Vec<String>,
}

/// The leading digits of a line, and the rest.
pub fn split_token(line: &str) -> (&str, &str) {
    let line = line.trim();
    line.split_at(line.find(|c: char| !c.is_ascii_digit()).unwrap_or(line.len()))
}

impl Call {
    /// `line` follows the token and the dash.
    pub fn parse(line: &str) -> Result<Call> {
        let (name, mut rest) = split_word(line)?;
        let mut call = Call { name, ..Call::default() };
        loop {
            let (option, after) = split_word(rest)?;
            let (value, after_value) = split_word(after)?;
            match option.as_str() {
                "--thread" => call.thread = Some(number(&value, "the --thread option")?),
                "--lane" => call.lane = Some(number(&value, "the --lane option")?),
                "--frame" => call.frame = Some(number(&value, "the --frame option")?),
                "--thread-group" => call.group = Some(value),
                "--language" => call.language = Some(value),
                _ => break,
            }
            rest = after_value;
        }
        call.text = rest.into();
        while !rest.is_empty() {
            let (word, after) = split_word(rest)?;
            call.words.push(word);
            rest = after;
        }
        Ok(call)
    }

    /// For a line that has no dash.
    pub fn console(line: &str) -> Call {
        Call {
            name: "interpreter-exec".into(),
            words: vec!["console".into(), line.into()],
            ..Call::default()
        }
    }

    pub fn take_flag(&mut self, flag: &str) -> bool {
        self.position_of(flag).map(|index| self.words.remove(index)).is_some()
    }

    /// Takes out `option` with the word after it. Take these before the flags, which a value may look like.
    pub fn take_value(&mut self, option: &str) -> Result<Option<String>> {
        let Some(index) = self.position_of(option) else { return Ok(None) };
        let value = self.words.drain(index..self.words.len().min(index + 2)).nth(1);
        value.map(Some).with_context(|| format!("-{}: Option {option} requires an argument", self.name))
    }

    pub fn take_number<T: FromStr>(&mut self, option: &str) -> Result<Option<T>> {
        self.take_value(option)?.map(|value| number(&value, &format!("the {option} option"))).transpose()
    }

    /// Fails if `option` is there.
    pub fn refuse(&self, option: &str, reason: &str) -> Result<()> {
        ensure!(
            self.position_of(option).is_none(),
            "-{} takes no {option} in wavebreak: {reason}.",
            self.name
        );
        Ok(())
    }

    /// What is left, without the `--` that ends the options.
    pub fn operands(&self) -> Vec<&str> {
        let end = self.words.iter().position(|word| word == "--");
        let words = self.words.iter().enumerate().filter(|&(index, _)| Some(index) != end);
        words.map(|(_, word)| word.as_str()).collect()
    }

    /// The operands, of which there must be as many as `usage` has.
    pub fn exactly<const N: usize>(&self, usage: &str) -> Result<[&str; N]> {
        self.operands().try_into().or_else(|_| self.misused(usage))
    }

    pub fn at_most_one(&self, usage: &str) -> Result<Option<&str>> {
        match self.operands()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => self.misused(usage),
        }
    }

    pub fn misused<T>(&self, usage: &str) -> Result<T> {
        bail!("Usage: -{} {usage}", self.name)
    }

    fn position_of(&self, option: &str) -> Option<usize> {
        self.words.iter().take_while(|word| *word != "--").position(|word| word == option)
    }
}

pub fn number<T: FromStr>(word: &str, what: &str) -> Result<T> {
    word.parse().ok().with_context(|| format!("Invalid value \"{word}\" for {what}."))
}

/// The first word, which may be a C string, and the trimmed rest.
fn split_word(text: &str) -> Result<(String, &str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        return Ok((word.into(), rest.trim_start()));
    };
    let (mut word, mut bytes) = (Vec::new(), quoted.bytes().enumerate().peekable());
    while let Some((index, byte)) = bytes.next() {
        word.push(match byte {
            b'"' => return Ok((String::from_utf8_lossy(&word).into(), quoted[index + 1..].trim_start())),
            b'\\' => match bytes.next().map_or(b'\\', |(_, escaped)| escaped) {
                b'a' => 0x07,
                b'b' => 0x08,
                b'e' => 0x1b,
                b'f' => 0x0c,
                b'v' => 0x0b,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                first @ b'0'..=b'3' => {
                    let more =
                        std::iter::from_fn(|| bytes.next_if(|(_, digit)| matches!(digit, b'0'..=b'7')));
                    more.take(2).fold(first - b'0', |code, (_, digit)| code * 8 + (digit - b'0'))
                }
                escaped => escaped,
            },
            _ => byte,
        });
    }
    bail!("A string in the command has no closing quote.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_and_strings_are_told_apart() {
        let mut call =
            Call::parse(r#"break-insert --thread 2 --lane 7 -c "-t \"\303\251\"" -f -- -d"#).unwrap();
        assert_eq!((call.thread, call.lane, call.frame), (Some(2), Some(7), None));
        assert_eq!(call.take_value("-c").unwrap().unwrap(), "-t \"é\"");
        assert_eq!(["-t", "-f", "-d"].map(|flag| call.take_flag(flag)), [false, true, false]);
        assert_eq!(call.operands(), ["-d"]);
    }
}
