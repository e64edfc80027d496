//! Themes: a style for each thing on the screen, from TOML files that may inherit from one another.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use ratatui::style::{Color, Modifier, Style};

use super::toml_file::{self, Entry, canonical};
use super::{environment, has_true_colour};
use crate::text::Role;
use crate::user_files;

const BUILT_IN: [(&str, &str); 5] = [
    ("dark", include_str!("../../../themes/dark.toml")),
    ("light", include_str!("../../../themes/light.toml")),
    ("colour-blind", include_str!("../../../themes/colour-blind.toml")),
    ("16-colour", include_str!("../../../themes/16-colour.toml")),
    ("none", include_str!("../../../themes/none.toml")),
];
const ROOT: &str = "dark";
const COLOUR_NAMES: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

macro_rules! theme {
    ($($name:ident)*) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Theme {
            /// Colours are taken off everything, the program's output included.
            pub is_colourless: bool,
            $(pub $name: Style,)*
        }

        impl Theme {
            fn style_named(&mut self, name: &str) -> Option<&mut Style> {
                match canonical(name).replace('-', "_").as_str() {
                    $(stringify!($name) => Some(&mut self.$name),)*
                    _ => None,
                }
            }
        }
    };
}

theme! {
    text faint border title focus heading bar key stopped running alarm simulated dialog prompt
    cursor_row current_row current breakpoint changed found lane_active lane_inactive lane_focus across_lanes
    warning error function file variable address keyword type_name string number comment directive
    grid_low grid_high grid_below grid_above grid_nan grid_unknown grid_absent grid_group
}

impl Theme {
    /// The theme that suits the terminal.
    pub fn default_name() -> &'static str {
        let terminal = environment("TERM").unwrap_or_default();
        let is_basic = ["linux", "ansi", "screen", "xterm", "xterm-color", "xterm-16color", "rxvt"]
            .contains(&&*terminal);
        let is_light =
            environment("COLORFGBG").is_some_and(|pair| pair.ends_with(";15") || pair.ends_with(";7"));
        if environment("NO_COLOR").is_some() || terminal.starts_with("vt") {
            "none"
        } else if is_basic && !has_true_colour() {
            "16-colour"
        } else if is_light {
            "light"
        } else {
            ROOT
        }
    }

    /// A user's file wins over a built-in theme of its name. Wrong entries keep what they inherit.
    pub fn load(name: &str, problems: &mut Vec<String>) -> Result<Theme> {
        let entries = lineage(name, &mut user_themes(), problems)?;
        let mut theme = Theme::default();
        let mut palette = HashMap::new();
        let (styles, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.section == "styles");
        for entry in others.into_iter().chain(styles) {
            if let Err(error) = theme.apply(entry, &mut palette) {
                problems.push(entry.problem(&error));
            }
        }
        Ok(theme)
    }

    pub fn of_role(&self, role: Role) -> Style {
        match role {
            Role::Plain => Style::new(),
            Role::Function => self.function,
            Role::File => self.file,
            Role::Variable => self.variable,
            Role::Address => self.address,
            Role::Heading => self.heading,
            Role::Note => self.faint,
            Role::Warning => self.warning,
            Role::Error => self.error,
        }
    }

    fn apply(&mut self, entry: &Entry, palette: &mut HashMap<String, Color>) -> Result<()> {
        match (entry.section.as_str(), canonical(&entry.key).as_str()) {
            ("", "inherits") => {}
            ("", "colours") => self.is_colourless = !entry.switch()?,
            ("palette", name) => {
                palette.insert(name.into(), colour(entry.text()?, palette)?);
            }
            ("styles", name) => {
                let slot = self.style_named(name).context("no such style; themes/dark.toml has them all")?;
                *slot = style(entry.text()?, palette)?;
            }
            _ => bail!("a theme has `inherits`, `colours`, [palette] and [styles]"),
        }
        Ok(())
    }
}

fn user_themes() -> HashMap<String, PathBuf> {
    let files = user_files::config("themes").and_then(|directory| fs::read_dir(directory).ok());
    let named = |file: fs::DirEntry| {
        Some((canonical(file.file_name().to_str()?).strip_suffix(".toml")?.to_owned(), file.path()))
    };
    files.into_iter().flatten().flatten().filter_map(named).collect()
}

/// The entries of a theme, after those of its ancestors. Each file is used once, so no loop can form.
fn lineage(
    name: &str,
    files: &mut HashMap<String, PathBuf>,
    problems: &mut Vec<String>,
) -> Result<Vec<Entry>> {
    let wanted = canonical(name);
    let wanted = wanted.trim_end_matches(".toml").trim_end_matches("-safe");
    let (entries, default_parent) =
        match (files.remove(wanted), BUILT_IN.iter().find(|theme| theme.0 == wanted)) {
            (Some(path), built_in) => {
                (toml_file::read(&path, problems), built_in.map_or(ROOT, |theme| theme.0))
            }
            (None, Some(&(ROOT, text))) => return Ok(toml_file::parse(ROOT, text, problems)),
            (None, Some((name, text))) => (toml_file::parse(name, text, problems), ROOT),
            (None, None) => {
                let names = BUILT_IN.iter().map(|theme| theme.0).chain(files.keys().map(String::as_str));
                bail!("no theme \"{name}\"; there are {}", names.collect::<Vec<_>>().join(", "));
            }
        };
    let parent = entries.iter().find(|entry| entry.section.is_empty() && canonical(&entry.key) == "inherits");
    let inherited = parent.and_then(|entry| {
        let inherited = entry.text().and_then(|parent| lineage(parent, files, problems));
        inherited.map_err(|error| problems.push(entry.problem(&error))).ok()
    });
    let inherited = inherited.map_or_else(|| lineage(default_parent, files, problems), Ok)?;
    Ok(inherited.into_iter().chain(entries).collect())
}

/// Such as `bold accent on #102030`.
fn style(text: &str, palette: &HashMap<String, Color>) -> Result<Style> {
    let mut style = Style::new();
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        style = match canonical(word).as_str() {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(colour(words.next().context("`on` needs a colour after it")?, palette)?),
            _ => style.fg(colour(word, palette)?),
        };
    }
    Ok(style)
}

fn colour(word: &str, palette: &HashMap<String, Color>) -> Result<Color> {
    let name = canonical(word);
    let (base, offset) = name.strip_prefix("bright-").map_or((&*name, 0), |base| (base, 8));
    let named = COLOUR_NAMES.iter().position(|&known| known == base).map(|index| index as u8 + offset);
    let indexed = named.or(name.parse().ok()).map(Color::Indexed);
    let digits =
        name.strip_prefix('#').filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
    let rgb = digits.and_then(|digits| match digits.len() {
        3 => u32::from_str_radix(&digits.chars().flat_map(|digit| [digit; 2]).collect::<String>(), 16).ok(),
        6 => u32::from_str_radix(digits, 16).ok(),
        _ => None,
    });
    let default = (name == "default").then_some(Color::Reset);
    (palette.get(&name).copied().or(default).or(indexed).or(rgb.map(Color::from_u32))).ok_or_else(|| {
        anyhow!(
            "\"{word}\" is not a colour; use #rrggbb, 0 to 255, a name such as red, or one from [palette]"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_themes_are_right() {
        for (name, _) in BUILT_IN {
            let mut problems = Vec::new();
            let entries = lineage(name, &mut HashMap::new(), &mut problems).unwrap();
            let (mut theme, mut palette) = (Theme::default(), HashMap::new());
            entries.iter().for_each(|entry| theme.apply(entry, &mut palette).unwrap());
            assert_eq!(problems, [""; 0]);
            assert!(!format!("{theme:?}").contains("Style::new(),"), "{name} leaves a style unset");
        }
    }
}
