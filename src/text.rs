//! Text on its way to the user: styled by role, and never able to act as a terminal escape.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

/// What a piece of text is. Each front end chooses how a role looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Function,
    File,
    Variable,
    Address,
    /// A table's column names, or a title.
    Heading,
    /// A remark of ours beside the facts, such as `<optimized out>`.
    Note,
    Warning,
    Error,
}

impl Role {
    fn is_name(self) -> bool {
        matches!(self, Role::Function | Role::File | Role::Variable)
    }
}

/// Any number of lines. Everything that enters it passes [`clean`], and a name also [`one_line`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    characters: String,
    /// Each with the offset at which it ends.
    spans: Vec<(Role, usize)>,
}

impl Text {
    pub fn styled(role: Role, text: impl Display) -> Text {
        Text::default().with(role, text)
    }

    pub fn warning(warning: impl Display) -> Text {
        Text::styled(Role::Warning, format!("warning: {}", one_line(&warning.to_string())))
    }

    pub fn with(mut self, role: Role, text: impl Display) -> Text {
        let start = self.characters.len();
        // Writing to a string cannot fail.
        let _ = write!(self.characters, "{text}");
        let cleaner = if role.is_name() { one_line } else { clean };
        if let Cow::Owned(cleaned) = cleaner(&self.characters[start..]) {
            self.characters.replace_range(start.., &cleaned);
        }
        if self.characters.len() > start {
            self.spans.push((role, self.characters.len()));
        }
        self
    }

    pub fn plain(self, text: impl Display) -> Text {
        self.with(Role::Plain, text)
    }

    pub fn then(mut self, more: Text) -> Text {
        let start = self.characters.len();
        self.characters.push_str(&more.characters);
        self.spans.extend(more.spans.into_iter().map(|(role, end)| (role, start + end)));
        self
    }

    pub fn spans(&self) -> impl Iterator<Item = (Role, &str)> {
        let starts = [0].into_iter().chain(self.spans.iter().map(|&(_, end)| end));
        self.spans.iter().zip(starts).map(|(&(role, end), start)| (role, &self.characters[start..end]))
    }

    /// Whether it is an error or a warning, which belong on standard error.
    pub fn is_diagnostic(&self) -> bool {
        matches!(self.spans.first(), Some((Role::Error | Role::Warning, _)))
    }
}

impl Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.characters)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        Text::styled(Role::Plain, text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text::styled(Role::Plain, text)
    }
}

/// Spells out, as C would, every character that could command a terminal or reorder its text.
/// Newlines and tabs stay.
pub fn clean(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_dangerous) {
        return Cow::Borrowed(text);
    }
    let spell = |character: char| match character {
        _ if !is_dangerous(character) => character.to_string(),
        '\0'..='\u{ff}' => format!("\\{:03o}", u32::from(character)),
        _ => format!("\\u{:04x}", u32::from(character)),
    };
    Cow::Owned(text.chars().map(spell).collect())
}

/// As [`clean`], for a name, which must not be able to add a line that passes for one of ours.
pub fn one_line(name: &str) -> Cow<'_, str> {
    match clean(name) {
        name if name.contains('\n') => Cow::Owned(name.replace('\n', "\\n")),
        name => name,
    }
}

/// JSON's own rules escape only some of those characters. This means the same, and is safe on a terminal.
pub fn json_line(json: &str) -> String {
    let mut line = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        match is_dangerous(character) {
            true => line += &format!("\\u{:04x}", u32::from(character)),
            false => line.push(character),
        }
    }
    line + "\n"
}

fn is_dangerous(character: char) -> bool {
    let overrides_direction = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    overrides_direction || character.is_control() && !matches!(character, '\n' | '\t')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelled_out() {
        let text = Text::from("a\x1b[2J\r\u{9b}\u{202e}\té\n");
        assert_eq!(text.to_string(), "a\\033[2J\\015\\233\\u202e\té\n");
    }
}
