//! The call stack, unwound only as far as it has been scrolled.

use std::sync::Arc;

use ratatui::layout::Size;
use wavebreak_api::request::Backtrace;
use wavebreak_api::{Focus, FrameKind, Stack, StackEnd, Window};

use super::{Kind, Outline, Pane, has_changed};
use crate::tui::action::Action;
use crate::tui::context::Context;
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::{current_mark, short_function, short_line};

pub const KIND: Kind = Kind {
    aliases: &["backtrace"],
    hints: &[(Action::Open, "select"), (Action::Run("up"), "up"), (Action::Run("down"), "down")],
    ..Kind::new::<StackPane>("stack", "Stack")
};

const PAGE: usize = 32;

#[derive(Default)]
struct StackPane {
    /// Frames in the pages before the last one that has come.
    known: usize,
    followed: Option<(Focus, u64)>,
    width: usize,
}

impl Pane for StackPane {
    fn outline(&mut self, context: &Context, size: Size, scroll: &mut Scroll) -> Result<Outline, Missing> {
        let focus = context.focus()?;
        if has_changed(&mut self.followed, (focus, context.stops)) {
            scroll.reveal(focus.frame.0 as usize);
            self.known = focus.frame.0 as usize / PAGE * PAGE;
        }
        self.width = size.width.into();
        let mut last = page(self.known, context)?;
        while last.end == StackEnd::More && self.known + PAGE <= scroll.cursor + usize::from(size.height) {
            let Ok(next) = page(self.known + PAGE, context) else { break };
            (self.known, last) = (self.known + PAGE, next);
        }
        let rows = self.known + last.frames.len() + usize::from(last.end != StackEnd::Outermost);
        Ok(Outline { rows, ..Outline::default() })
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let theme = &context.theme;
        let stack = page(index, context).ok();
        let Some(frame) = stack.as_ref().and_then(|stack| stack.frames.get(index % PAGE)) else {
            return match stack.as_ref().map(|stack| &stack.end) {
                Some(StackEnd::Stopped(reason)) => Row::of(format!(" {reason}"), theme.warning),
                _ => Row::of(" …", theme.faint),
            };
        };
        let is_current = context.selected.focus.is_some_and(|focus| focus.frame == frame.index);
        let name = match (frame.kind, &frame.function) {
            (FrameKind::Signal, _) => "<signal handler called>".into(),
            (_, Some(name)) => short_function(name, (self.width / 2).max(16)),
            (_, None) => frame.pc.to_string(),
        };
        let module = frame.module.as_ref().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let arguments: Vec<_> =
            frame.arguments.iter().map(|value| format!("{}={}", value.name, value.text)).collect();
        let row = current_mark(is_current, theme)
            .with(format!("#{}", frame.index), if is_current { theme.current } else { theme.faint })
            .at(5)
            .with(name, theme.function)
            .with(if frame.kind == FrameKind::Inlined { " inlined " } else { " " }, theme.faint)
            .with(frame.source.as_ref().map_or(module.into(), short_line), theme.file)
            .with(format!("  {}", arguments.join(", ")), theme.faint);
        row.current_if(is_current, theme)
    }

    fn act(&mut self, action: Action, cursor: usize, _: &Context) -> Option<Effect> {
        if action == Action::Current {
            self.followed = None;
        }
        (action == Action::Open).then(|| Effect::Run(format!("frame {cursor}")))
    }
}

/// The page that holds frame `index`.
fn page(index: usize, context: &Context) -> Result<Arc<Stack>, Missing> {
    let window = Window { first: index / PAGE * PAGE, limit: PAGE };
    context.data.ask(Backtrace { focus: context.innermost()?, window, with_arguments: true })
}
