//! Every key, as it is bound now.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Size;

use super::{Dialog, View};
use crate::tui::action::{Action, CHAPTERS};
use crate::tui::context::Context;
use crate::tui::effect::Effect;
use crate::tui::row::Row;

const KEYS_WIDTH: usize = 14;
const COLUMN_WIDTH: usize = 38;
const MOST_COLUMNS: usize = 4;

#[derive(Default)]
pub struct Help {
    page: usize,
    pages: usize,
}

impl Dialog for Help {
    fn view(&mut self, context: &Context, room: Size) -> View {
        let lines = lines(context);
        let columns = (usize::from(room.width) / COLUMN_WIDTH).clamp(1, MOST_COLUMNS);
        let height = usize::from(room.height).saturating_sub(2).clamp(1, lines.len().div_ceil(columns));
        let pages: Vec<_> = lines.chunks(columns * height).collect();
        self.pages = pages.len();
        let page = pages[self.page.min(self.pages - 1)];

        let switch = context.keymap.key_for(Action::Back);
        let rule = format!("Letters work in the panes; {switch} goes between them and the prompt.");
        let mut rows = vec![Row::of(rule, context.theme.faint), Row::default()];
        rows.extend((0..height).map(|line| {
            let cells = page.iter().skip(line).step_by(height).enumerate();
            cells.fold(Row::default(), |row, (column, cell)| match column {
                0 => cell.clone(),
                _ => row.at(column * COLUMN_WIDTH).then(cell.clone()),
            })
        }));
        let footer = if self.page + 1 < self.pages { "Space more · Esc close" } else { "Esc close" };
        View { title: "Keys", width: (columns * COLUMN_WIDTH) as u16, rows, footer, caret: None }
    }

    fn press(&mut self, key: KeyEvent, _: &Context) -> Option<Effect> {
        match key.code {
            KeyCode::Up | KeyCode::Left | KeyCode::PageUp => self.page = self.page.saturating_sub(1),
            KeyCode::Down | KeyCode::Right | KeyCode::PageDown | KeyCode::Char(' ') => {
                self.page = (self.page + 1).min(self.pages.saturating_sub(1));
            }
            _ => return Some(Effect::Nothing),
        }
        None
    }
}

fn lines(context: &Context) -> Vec<Row> {
    let theme = &context.theme;
    let line = |keys: String, help: &str| Row::of(keys, theme.key).at(KEYS_WIDTH).plain(help);
    let mut lines = Vec::new();
    for (title, definitions) in CHAPTERS {
        lines.push(Row::of(title, theme.heading));
        lines.extend(definitions.iter().map(|definition| {
            let keys: Vec<_> =
                context.keymap.chords(definition.action).map(|chord| chord.to_string()).collect();
            line(keys.join(" "), definition.help)
        }));
        lines.push(Row::default());
    }
    lines.extend(context.keymap.commands().map(|(chord, command)| line(chord.to_string(), command)));
    lines
}
