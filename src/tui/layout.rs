//! Layouts: trees of panes, written as for gdb's `tui new-layout`.

use std::fmt;
use std::iter::Peekable;

use anyhow::{Context, Result, bail, ensure};
use ratatui::layout::Rect;

use super::panes;

/// What is above the console and the program's terminal, and its weight against their 6 or so.
const BUILT_IN: [(&str, &str); 9] = [
    ("src", "src 14"),
    ("asm", "asm 14"),
    ("split", "src 8 asm 8"),
    ("regs", "{-horizontal src 1 regs 1} 16"),
    ("machine", "{-horizontal asm 11 regs 9} 16"),
    ("gpu", "{-horizontal {src 3 locals 2} 11 {threads 3 waves 6 regs 8} 9} 20"),
    ("host", "{-horizontal src 11 {locals 5 stack 3 threads 2} 9} 16"),
    ("isa", "{-horizontal {src 1 asm 2} 1 {waves 1 regs 3} 1} 20"),
    ("job", "ranks 4 {-horizontal src 11 {locals 3 stack 2 waves 3} 9} 16"),
];
/// From this width on, the program's terminal is beside the console rather than above it.
pub const WIDE: u16 = 120;
const DEEPEST_NESTING: usize = 16;
const MIN_CELLS: i32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Vertical,
    Horizontal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    Pane(&'static str),
    Split(Axis, Vec<Part>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    layout: Layout,
    weight: u32,
    /// Its size along the axis when it was last placed.
    cells: u16,
}

/// Which of a pane's two borders along an axis.
#[derive(Clone, Copy, PartialEq)]
pub enum Border {
    Leading,
    Trailing,
}

impl Layout {
    pub fn parse(text: &str) -> Result<Layout> {
        let spaced = text.to_lowercase().replace('{', " { ").replace('}', " } ");
        let mut words = spaced.split_whitespace().peekable();
        let layout = parse_split(&mut words, 0)?;
        ensure!(words.next().is_none(), "a `}}` has no `{{`");
        let names = layout.panes();
        let repeated = names.iter().enumerate().find(|&(index, name)| names[..index].contains(name));
        repeated.map_or(Ok(layout.clone()), |(_, name)| bail!("the pane {name} is there twice"))
    }

    pub fn panes(&self) -> Vec<&'static str> {
        match self {
            Layout::Pane(name) => vec![name],
            Layout::Split(_, parts) => parts.iter().flat_map(|part| part.layout.panes()).collect(),
        }
    }

    /// The area of each pane that `is_shown`. Neighbours side by side have a column between them.
    pub fn place(&mut self, area: Rect, is_shown: &dyn Fn(&str) -> bool) -> Vec<(&'static str, Rect)> {
        let (axis, parts) = match self {
            Layout::Pane(name) => return vec![(name, area)],
            Layout::Split(axis, parts) => (*axis, parts),
        };
        parts.iter_mut().for_each(|part| part.cells = 0);
        let shown: Vec<_> =
            parts.iter_mut().filter(|part| part.layout.panes().into_iter().any(is_shown)).collect();
        let (length, gap) = if axis == Axis::Vertical { (area.height, 0) } else { (area.width, 1) };
        let room = u32::from(length.saturating_sub(gap * shown.len().saturating_sub(1) as u16));
        let total: u32 = shown.iter().map(|part| part.weight).sum();

        let mut placed = Vec::new();
        let (mut weight_so_far, mut start) = (0, 0);
        for (index, part) in shown.into_iter().enumerate() {
            weight_so_far += part.weight;
            let end = ((u64::from(room) * u64::from(weight_so_far) + u64::from(total / 2)) / u64::from(total))
                as u16;
            part.cells = end - start;
            let inner = match axis {
                Axis::Vertical => Rect { y: area.y + start, height: part.cells, ..area },
                Axis::Horizontal => Rect { x: area.x + start + index as u16, width: part.cells, ..area },
            };
            if !inner.is_empty() {
                placed.extend(part.layout.place(inner, is_shown));
            }
            start = end;
        }
        placed
    }

    /// Moves one of a pane's borders down or right. False if that is the edge of the screen.
    pub fn move_border(&mut self, pane: &str, wanted: Axis, border: Border, cells: i32) -> bool {
        let Layout::Split(axis, parts) = self else { return false };
        let Some(index) = parts.iter().position(|part| part.layout.panes().contains(&pane)) else {
            return false;
        };
        if parts[index].layout.move_border(pane, wanted, border, cells) {
            return true;
        }
        let is_placed = |&other: &usize| parts[other].cells > 0;
        let pair = match border {
            Border::Leading => (0..index).rfind(is_placed).map(|before| (before, index)),
            Border::Trailing => (index + 1..parts.len()).find(is_placed).map(|after| (index, after)),
        };
        let Some((before, after)) = pair.filter(|_| *axis == wanted) else { return false };

        // From here on the weights are sizes in cells, so that the border lands exactly.
        let placed = || parts.iter().filter(|part| part.cells > 0);
        let (room, total) =
            placed().fold((0, 0), |(room, total), part| (room + u32::from(part.cells), total + part.weight));
        for part in parts.iter_mut() {
            part.weight =
                if part.cells > 0 { part.cells.into() } else { (part.weight * room / total).max(1) };
        }
        let both = i32::from(parts[before].cells + parts[after].cells);
        let first = i32::from(parts[before].cells).saturating_add(cells).min(both - MIN_CELLS).max(MIN_CELLS);
        for (index, size) in [(before, first), (after, (both - first).max(1))] {
            (parts[index].weight, parts[index].cells) = (size as u32, size as u16);
        }
        true
    }
}

fn parse_split<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>, depth: usize) -> Result<Layout> {
    ensure!(depth < DEEPEST_NESTING, "the braces are nested too deeply");
    let axis = if words.next_if_eq(&"-horizontal").is_some() { Axis::Horizontal } else { Axis::Vertical };
    let mut parts = Vec::new();
    while let Some(word) = words.next_if(|&word| word != "}") {
        let layout = match word {
            // gdb's status window; ours is always at the top.
            "status" => None,
            "{" => {
                let inner = parse_split(words, depth + 1)?;
                words.next().context("a `{` has no `}`")?;
                Some(inner)
            }
            name => Some(Layout::Pane(panes::find(name)?.name)),
        };
        let weight = words.next_if(|word| word.parse::<u16>().is_ok()).and_then(|word| word.parse().ok());
        parts.extend(layout.map(|layout| Part { layout, weight: weight.unwrap_or(1).max(1), cells: 0 }));
    }
    ensure!(!parts.is_empty(), "a layout needs a pane, as in `src 2 cmd 1`");
    Ok(Layout::Split(axis, parts))
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (axis, parts) = match self {
            Layout::Pane(name) => return formatter.write_str(name),
            Layout::Split(axis, parts) => (axis, parts),
        };
        let written = parts.iter().map(|Part { layout, weight, .. }| match layout {
            Layout::Pane(name) => format!("{name} {weight}"),
            Layout::Split(..) => format!("{{{layout}}} {weight}"),
        });
        let flag = if *axis == Axis::Horizontal { "-horizontal " } else { "" };
        write!(formatter, "{flag}{}", written.collect::<Vec<_>>().join(" "))
    }
}

/// The layouts that have a name. Each pane's name is one too: that pane beside the source.
#[derive(Default)]
pub struct Layouts {
    own: Vec<(String, Layout)>,
}

impl Layouts {
    pub fn define(&mut self, name: &str, panes: &str) -> Result<()> {
        let (name, layout) = (name.to_lowercase(), Layout::parse(panes)?);
        self.own.retain(|(known, _)| *known != name);
        self.own.push((name, layout));
        Ok(())
    }

    pub fn names(&self) -> Vec<&str> {
        let built_in = BUILT_IN.iter().map(|&(name, _)| name).filter(|name| self.own(name).is_none());
        built_in.chain(self.own.iter().map(|(name, _)| name.as_str())).collect()
    }

    /// The name that `typed` is, or begins.
    pub fn full_name(&self, typed: &str) -> Result<String> {
        let (typed, names) = (typed.to_lowercase(), self.names());
        let begun: Vec<&str> = names.iter().copied().filter(|name| name.starts_with(&typed)).collect();
        match (&begun[..], panes::find(&typed)) {
            _ if begun.contains(&&*typed) => Ok(typed),
            ([name], _) => Ok(name.to_string()),
            ([], Ok(pane)) => Ok(pane.name.into()),
            _ => bail!("No layout \"{typed}\". There are {}, and one for each pane.", names.join(", ")),
        }
    }

    pub fn own(&self, name: &str) -> Option<&Layout> {
        self.own.iter().find(|(known, _)| known == name).map(|(_, layout)| layout)
    }

    /// `name` is a full name.
    pub fn build(&self, name: &str, width: u16) -> Layout {
        let top = match BUILT_IN.iter().find(|&&(known, _)| known == name) {
            Some((_, top)) => top.to_string(),
            None if matches!(name, panes::CONSOLE | panes::PROGRAM) => "src 6".into(),
            None if name == panes::GRID => "grid 22 {-horizontal src 11 locals 9} 8".into(),
            None if name == panes::MEMORY => "{-horizontal src 1 locals 1} 8 memory 8".into(),
            None => format!("{{-horizontal src 1 {name} 1}} 16"),
        };
        let foot = if width >= WIDE { "{-horizontal cmd 3 program 2} 6" } else { "program 4 cmd 6" };
        let built = self.own(name).cloned().or_else(|| Layout::parse(&format!("{top} {foot}")).ok());
        built.unwrap_or(Layout::Pane(panes::CONSOLE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gdb_layout_is_placed_resized_and_written_back() {
        let mut layout = Layout::parse("{-horizontal src 1 asm 1} 2 status 0 cmd 1").unwrap();
        let place = |layout: &mut Layout| layout.place(Rect::new(0, 0, 81, 30), &|_| true);
        let expected = [
            ("src", Rect::new(0, 0, 40, 20)),
            ("asm", Rect::new(41, 0, 40, 20)),
            ("cmd", Rect::new(0, 20, 81, 10)),
        ];
        assert_eq!(place(&mut layout), expected);

        assert!(layout.move_border("asm", Axis::Vertical, Border::Trailing, 3));
        assert!(!layout.move_border("asm", Axis::Horizontal, Border::Trailing, 3));
        assert_eq!(place(&mut layout)[0].1.height, 23);
        assert_eq!(layout.to_string(), "{-horizontal src 1 asm 1} 23 cmd 7");
    }

    #[test]
    fn every_built_in_layout_has_its_panes() {
        let layouts = Layouts::default();
        for name in layouts.names().into_iter().chain(panes::KINDS.iter().map(|kind| kind.name)) {
            assert!(layouts.build(name, WIDE).panes().len() >= 3, "{name}");
        }
    }

    #[test]
    fn a_wrong_layout_says_why() {
        for (text, reason) in
            [("src 1 src 1", "twice"), ("{src 1", "has no `}`"), ("", "needs a pane"), ("sauce", "No pane")]
        {
            assert!(Layout::parse(text).unwrap_err().to_string().contains(reason), "{text}");
        }
    }
}
