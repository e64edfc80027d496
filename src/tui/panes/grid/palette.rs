//! How a shade looks in the theme.

use ratatui::style::{Color, Style};

use crate::grid::picture::Shade;
use crate::tui::context::Context;
use crate::tui::row::Row;
use crate::tui::settings::Theme;

/// The ends of the ramp of greys, unless shades have to be told by symbols.
fn ramp(context: &Context) -> Option<[[u8; 3]; 2]> {
    let theme = Some(&context.theme).filter(|theme| !theme.is_colourless && !context.is_ascii)?;
    let parts = |style: Style| {
        if let Color::Rgb(red, green, blue) = style.fg? { Some([red, green, blue]) } else { None }
    };
    Some([parts(theme.grid_low)?, parts(theme.grid_high)?])
}

/// Whether a character can show two pixels.
pub fn has_half_blocks(context: &Context) -> bool {
    ramp(context).is_some()
}

/// For text in that shade. The levels leave text alone.
pub fn style(shade: Shade, theme: &Theme) -> Style {
    match shade {
        Shade::Absent => theme.grid_absent,
        Shade::Unknown => theme.grid_unknown,
        Shade::Level(_) => Style::new(),
        Shade::Below => theme.grid_below,
        Shade::Above => theme.grid_above,
        Shade::Nan => theme.grid_nan,
    }
}

pub fn colour(shade: Shade, context: &Context) -> Color {
    match (shade, ramp(context)) {
        (Shade::Level(level), Some([low, high])) => {
            let [red, green, blue] = std::array::from_fn(|part| {
                (f64::from(low[part]) * (1.0 - level) + f64::from(high[part]) * level).round() as u8
            });
            Color::Rgb(red, green, blue)
        }
        _ => style(shade, &context.theme).fg.unwrap_or(Color::Reset),
    }
}

/// A character for two pixels, one above the other. NaN and absence have marks besides their colours.
pub fn glyph([upper, lower]: [Shade; 2], context: &Context) -> (char, Style) {
    let on = |shade| Style::new().bg(colour(shade, context));
    match (upper, lower) {
        _ if !has_half_blocks(context) => (upper.symbol(), style(upper, &context.theme)),
        (Shade::Nan, other) | (other, Shade::Nan) if !matches!(other, Shade::Below | Shade::Above) => {
            marked('N', Shade::Nan, context)
        }
        (Shade::Absent, Shade::Absent) => ('·', context.theme.faint.patch(on(upper))),
        _ if upper == lower => (' ', on(upper)),
        _ => ('▀', on(lower).fg(colour(upper, context))),
    }
}

/// `mark`, so that it can be read on `shade`.
pub fn marked(mark: char, shade: Shade, context: &Context) -> (char, Style) {
    if !has_half_blocks(context) {
        let mark = if shade.stands_out() { shade.symbol() } else { mark };
        return (mark, context.theme.cursor_row.patch(style(shade, &context.theme)));
    }
    let is_dark = matches!(shade, Shade::Absent | Shade::Level(..0.5));
    let ink = colour(Shade::Level(if is_dark { 1.0 } else { 0.0 }), context);
    (mark, context.theme.heading.fg(ink).bg(colour(shade, context)))
}

pub fn swatch(shade: Shade, context: &Context) -> Row {
    let (glyph, style) = glyph([shade; 2], context);
    Row::of(format!("{glyph}{glyph}"), style)
}
