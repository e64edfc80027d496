//! gdb's ways of writing frames, addresses, values and tables.

use unicode_width::UnicodeWidthStr;
use wavebreak_api::{CodeAddress, Frame, FrameKind, LaneMask, SourceLine, SymbolOffset, Value};

use crate::counting::runs;
use crate::text::{Role, Text};

/// `0x0000555555555171 in main (argc=1) at a.c:10`, without the address at the start of a line.
pub fn frame(frame: &Frame) -> Text {
    if frame.kind == FrameKind::Signal {
        return Text::styled(Role::Note, "<signal handler called>");
    }
    let mut text = Text::default();
    if !frame.at_line_start {
        text = padded_address(frame.pc).plain(" in ");
    }
    text = text.with(Role::Function, frame.function.as_deref().unwrap_or("??")).plain(" (");
    for (index, argument) in frame.arguments.iter().enumerate() {
        let separator = if index == 0 { "" } else { ", " };
        text = text.plain(separator).with(Role::Variable, &argument.name).plain("=").then(value(argument));
    }
    match (&frame.source, &frame.module) {
        (Some(source), _) => text.plain(") at ").then(source_line(source)),
        (None, Some(module)) => text.plain(") from ").with(Role::File, module),
        (None, None) => text.plain(")"),
    }
}

/// A line of a backtrace.
pub fn numbered_frame(numbered: &Frame) -> Text {
    Text::from(format!("#{:<2} ", numbered.index.0)).then(frame(numbered))
}

pub fn stopped_backtrace(reason: &str) -> Text {
    format!("Backtrace stopped: {reason}").into()
}

pub fn source_line(source: &SourceLine) -> Text {
    Text::styled(Role::File, &source.file.name).plain(format!(":{}", source.line))
}

pub fn padded_address(address: CodeAddress) -> Text {
    Text::styled(Role::Address, format!("{:#018x}", address.0))
}

/// ` <main+4>`, or nothing.
pub fn symbol(symbol: Option<&SymbolOffset>) -> Text {
    let Some(SymbolOffset { name, offset }) = symbol else { return Text::default() };
    let offset = if *offset == 0 { String::new() } else { format!("+{offset}") };
    Text::from(" <").with(Role::Function, name).plain(offset).plain(">")
}

pub fn value(value: &Value) -> Text {
    Text::styled(if value.available { Role::Plain } else { Role::Note }, &value.text)
}

/// `$3 = 42`, or the value alone if it is not in the history.
pub fn numbered_value(numbered: &Value) -> Text {
    Text::from(numbered.history.map(|number| format!("${number} = ")).unwrap_or_default())
        .then(value(numbered))
}

/// `lane 3`, or `lanes [1-10 13]`.
pub fn lanes(mask: LaneMask) -> String {
    let list = runs(mask.lanes().map(|lane| lane.0)).replace(',', " ");
    if mask.count() == 1 { format!("lane {list}") } else { format!("lanes [{list}]") }
}

/// Rows under headings, each column as wide as its widest cell.
pub struct Table {
    rows: Vec<Vec<Text>>,
}

impl Table {
    /// Spaces after a heading set its column's least width.
    pub fn new(headings: &[&str]) -> Table {
        Table { rows: vec![headings.iter().map(|heading| Text::styled(Role::Heading, heading)).collect()] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Text>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }
}

impl From<Table> for Text {
    fn from(table: Table) -> Text {
        let width = |cell: &Text| cell.to_string().width();
        // A row's last cell is never padded, so a row of one cell may be a remark of any length.
        let column_width = |column: usize| {
            table.rows.iter().filter(|row| column + 1 < row.len()).map(|row| width(&row[column])).max()
        };
        let widths: Vec<_> = (0..).map_while(column_width).collect();
        let mut text = Text::default();
        for (index, row) in table.rows.into_iter().enumerate() {
            text = text.plain(if index == 0 { "" } else { "\n" });
            let last = row.iter().rposition(|cell| width(cell) > 0).unwrap_or(0);
            for (column, cell) in row.into_iter().enumerate().take(last + 1) {
                let padding = if column == last { 0 } else { widths[column] + 1 - width(&cell) };
                text = text.then(cell).plain(" ".repeat(padding));
            }
        }
        text
    }
}

/// The first cell of a row in a list that has a current item.
pub fn current_mark(is_current: bool) -> String {
    if is_current { "*" } else { " " }.into()
}
