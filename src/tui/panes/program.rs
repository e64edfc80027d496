//! The program's terminal. It takes no room until the program has written something.

use ratatui::layout::Size;
use ratatui::style::{Color, Modifier, Style};

use super::{Kind, Outline, PROGRAM, Pane};
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;

pub const KIND: Kind = Kind {
    aliases: &["output", "terminal"],
    hints: &[(Action::Open, "type to it"), (Action::Search, "search"), (Action::Copy, "copy")],
    shows_values: false,
    is_log: true,
    ..Kind::new::<ProgramPane>(PROGRAM, "Program")
};

/// In a pane of so few lines, none is spent on a cursor that waits at the left edge.
const CRAMPED: u16 = 4;

#[derive(Default)]
struct ProgramPane;

impl Pane for ProgramPane {
    fn outline(&mut self, context: &Context, size: Size, _: &mut Scroll) -> Result<Outline, Missing> {
        context.program.resize(size.width, size.height);
        let emulator = &context.program.state().emulator;
        let (screen, cursor) = (emulator.screen(), emulator.cursor());
        let scrolled = screen.all_rows().count() - screen.visible_rows().len();
        let visible: Vec<_> = screen.visible_rows().collect();
        let written = visible.iter().rposition(|row| row.chars().any(|character| character != ' '));
        let last = written.max((cursor.col > 0 || size.height > CRAMPED).then_some(cursor.row));
        let caret = cursor.visible.then_some((cursor.col as u16, scrolled + cursor.row));
        Ok(Outline { rows: scrolled + last.map_or(0, |row| row + 1), caret, ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let emulator = &context.program.state().emulator;
        let cells = emulator.screen().all_rows().nth(index).map(avt::Row::cells).unwrap_or_default();
        cells.chunk_by(|left, right| left.pen() == right.pen()).fold(Row::default(), |row, run| {
            let text: String = run.iter().filter(|cell| cell.width() > 0).map(avt::Cell::char).collect();
            row.with(text, style(run[0].pen()))
        })
    }

    fn act(&mut self, action: Action, _: usize, _: &Context) -> Option<Effect> {
        (action == Action::Open).then_some(Effect::Perform(Action::TypeToProgram))
    }

    fn is_wanted(&self, context: &Context) -> bool {
        context.program.state().has_output
    }
}

fn style(pen: &avt::Pen) -> Style {
    let colour = |colour| match colour {
        avt::Color::Indexed(index) => Color::Indexed(index),
        avt::Color::RGB(rgb) => Color::Rgb(rgb.r, rgb.g, rgb.b),
    };
    let modifiers = [
        (pen.is_bold(), Modifier::BOLD),
        (pen.is_faint(), Modifier::DIM),
        (pen.is_italic(), Modifier::ITALIC),
        (pen.is_underline(), Modifier::UNDERLINED),
        (pen.is_inverse(), Modifier::REVERSED),
    ];
    let add_modifier =
        modifiers.into_iter().filter(|(is_on, _)| *is_on).map(|(_, modifier)| modifier).collect();
    Style { fg: pen.foreground().map(colour), bg: pen.background().map(colour), add_modifier, ..Style::new() }
}
