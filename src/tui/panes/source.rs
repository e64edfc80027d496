//! The source, with its breakpoints, the current line, and the lanes and waves on each line.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use ratatui::layout::Size;
use wavebreak_api::request::Backtrace;
use wavebreak_api::{Focus, Frame, SourceFile, SourceLine, WaveGroup, Window};
use wavebreak_calls::FunctionId;

use super::{Kind, Outline, Pane, SOURCE, has_changed};
use crate::command::main_request;
use crate::counting::counted;
use crate::tui::action::Action;
use crate::tui::context::{Context, Source, is_same_line};
use crate::tui::data::Missing;
use crate::tui::effect::Effect;
use crate::tui::row::Row;
use crate::tui::scroll::Scroll;
use crate::tui::wording::{breakpoint_mark, current_mark, file_name, short_line, typed_line};

pub const KIND: Kind = Kind {
    hints: &[(Action::ToggleBreakpoint, "break"), (Action::Search, "search"), (Action::Finder, "open")],
    shows_values: false,
    ..Kind::new::<SourcePane>(SOURCE, "Source")
};

/// In a pane this wide, the counts beside a line keep their words even if those hide its end.
const ROOMY: usize = 72;

#[derive(Default)]
struct SourcePane {
    shown: Option<(SourceFile, Arc<Source>)>,
    /// The selected frame's line.
    current: Option<SourceLine>,
    groups: Arc<Vec<WaveGroup>>,
    followed: Option<(SourceLine, u64, Option<Focus>)>,
    wanted_line: Option<u32>,
    digits: usize,
    width: usize,
}

impl Pane for SourcePane {
    fn outline(&mut self, context: &Context, size: Size, scroll: &mut Scroll) -> Result<Outline, Missing> {
        self.shown = None;
        let frame = context.frame();
        let pointed = pointed_line(context).ok_or_else(|| why_no_source(context))?;
        let source = context.source(&pointed.file).map_err(|missing| with_way_out(missing, &pointed))?;
        if has_changed(&mut self.followed, (pointed.clone(), context.stops, context.selected.focus)) {
            self.wanted_line = Some(pointed.line);
        }
        if let Some(line) = self.wanted_line.take() {
            scroll.reveal(line.saturating_sub(1) as usize);
        }

        let is_stopped = !context.selected.running;
        let frame =
            frame.ok().filter(|_| is_stopped).map(|frame| caller_of_api(&frame, context).unwrap_or(frame));
        let lacks_line = frame.as_ref().is_some_and(|frame| frame.source.is_none());
        self.current = frame.and_then(|frame| frame.source);
        self.groups = context.wave_groups().ok().filter(|_| is_stopped).unwrap_or_default();
        self.digits = source.listing.len().to_string().len().max(3);
        self.width = size.width.into();

        let warnings = [
            (lacks_line, "No line here: try `up` or `layout asm`."),
            (source.is_newer_than_program, "This file is newer than the program."),
        ];
        let header = warnings.iter().filter(|(applies, _)| *applies);
        let outline = Outline {
            rows: source.listing.len(),
            detail: file_name(&pointed.file).into(),
            header: header.map(|(_, text)| Row::of(format!(" {text}"), context.theme.warning)).collect(),
            margin: self.digits + 4,
            ..Outline::default()
        };
        self.shown = Some((pointed.file, source));
        Ok(outline)
    }

    fn row(&self, index: usize, context: &Context) -> Row {
        let (Some((_, source)), Some(line)) = (&self.shown, self.line(index)) else { return Row::default() };
        let theme = &context.theme;
        let is_current = self.current.as_ref().is_some_and(|current| is_same_line(current, &line));
        let number_style = if is_current { theme.current } else { theme.faint };
        let row = breakpoint_mark(context.breakpoints_at(&line), theme)
            .with(format!("{:>1$} ", line.line, self.digits), number_style)
            .then(current_mark(is_current, theme))
            .plain(' ')
            .then(source.listing.row(line.line, theme).unwrap_or_default());
        let occupancy = self.occupancy(&line, is_current, self.width.saturating_sub(row.width()), context);
        let row = row.with_trailer(occupancy);
        row.current_if(is_current, theme)
    }

    fn act(&mut self, action: Action, cursor: usize, context: &Context) -> Option<Effect> {
        let line = self.line(cursor);
        Some(match action {
            Action::ToggleBreakpoint => {
                let line = line?;
                Effect::toggle(context.breakpoints_at(&line), typed_line(&line))
            }
            Action::RunToCursor => Effect::Run(format!("advance {}", typed_line(&line?))),
            Action::Add => Effect::ask("Go to line", ""),
            Action::Current => {
                self.followed = None;
                Effect::ShowSource(context.frame().ok()?.source?)
            }
            _ => return None,
        })
    }

    fn answer(&mut self, _: Action, text: &str, _: usize, _: &Context) -> Result<Effect> {
        self.wanted_line =
            Some(text.parse().ok().with_context(|| format!("\"{text}\" is not a line number."))?);
        Ok(Effect::Nothing)
    }
}

impl SourcePane {
    fn line(&self, index: usize) -> Option<SourceLine> {
        Some(SourceLine { file: self.shown.as_ref()?.0.clone(), line: index as u32 + 1 })
    }

    /// The focused wave's active lanes, and how many waves are on the line; briefly, if words would hide code.
    fn occupancy(&self, line: &SourceLine, is_current: bool, room: usize, context: &Context) -> Row {
        let here =
            self.groups.iter().filter(|group| group.source.as_ref().is_some_and(|at| is_same_line(at, line)));
        let (waves, lanes) = here
            .fold((0, 0), |(waves, lanes), group| (waves + group.waves.len(), lanes + group.active_lanes));
        let own = is_current
            .then(|| context.wave().ok())
            .flatten()
            .map(|wave| format!("{}/{}", wave.active.count(), wave.size));
        let (brief, full) = match own {
            Some(own) if waves > 1 => (own.clone(), format!("{own} lanes · {}", counted(waves, "wave"))),
            Some(own) => (own.clone(), format!("{own} lanes")),
            None if waves == 0 => return Row::default(),
            None => {
                (counted(waves, "wave"), format!("{} · {}", counted(lanes, "lane"), counted(waves, "wave")))
            }
        };
        let text = if full.len() < room || self.width >= ROOMY { full } else { brief };
        Row::of(format!(" {text}"), context.theme.across_lanes)
    }
}

/// At an API call, the current line is the one that makes it.
fn caller_of_api(frame: &Frame, context: &Context) -> Option<Frame> {
    FunctionId::named(frame.function.as_deref().filter(|_| frame.source.is_none())?)?;
    let window = Window { first: frame.index.0 as usize + 1, limit: 1 };
    let stack = context.data.ask(Backtrace { focus: context.focus().ok()?, window, with_arguments: false });
    stack.ok()?.frames.first().cloned()
}

fn pointed_line(context: &Context) -> Option<SourceLine> {
    context.selected.line.clone().or_else(|| {
        let program = context.selected.program.as_ref().filter(|program| program.has_debug_info)?;

        program.main.clone().or_else(|| Some((*context.data.ask(main_request()).ok()?).clone()))
    })
}

fn with_way_out(missing: Missing, line: &SourceLine) -> Missing {
    let Missing::Because(reason) = missing else { return missing };
    let way_out = "`directory DIR` says where the file is now; `layout asm` shows the code.";
    Missing::Because(format!("No source for {}.\n{reason}\n{way_out}", short_line(line)))
}

fn why_no_source(context: &Context) -> Missing {
    match &context.selected.program {
        None => "No program. `file PROGRAM` loads one.".into(),
        Some(program) if program.has_debug_info => "No source yet. `list FUNCTION` shows some.".into(),
        Some(_) => {
            "The program has no line information: build it with -g. `layout asm` shows its code.".into()
        }
    }
}
