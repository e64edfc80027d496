//! The colours and styles that the user's terminal has.

use ratatui::style::{Color, Modifier};

use super::settings::{has_true_colour, is_gnu_screen};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Pen {
    pub foreground: Color,
    pub background: Color,
    pub modifiers: Modifier,
}

#[derive(Clone, Copy)]
pub struct Palette {
    pub is_colourless: bool,
    pub true_colour: bool,
    pub italics: bool,
    pub erases_in_colour: bool,
}

impl Palette {
    pub fn of_terminal() -> Palette {
        // Screen shows italics as reverse video, and erases to its default background whatever the current one is.
        let is_screen = is_gnu_screen();
        Palette {
            is_colourless: false,
            true_colour: has_true_colour(),
            italics: !is_screen,
            erases_in_colour: !is_screen,
        }
    }

    pub fn nearest(&self, pen: Pen) -> Pen {
        let colour = |colour| match colour {
            _ if self.is_colourless => Color::Reset,
            Color::Rgb(red, green, blue) if !self.true_colour => nearest_of_256([red, green, blue]),
            other => other,
        };
        let modifiers = if self.italics { pen.modifiers } else { pen.modifiers - Modifier::ITALIC };
        Pen { foreground: colour(pen.foreground), background: colour(pen.background), modifiers }
    }
}

/// The nearest in xterm's colour cube or its ramp of greys.
fn nearest_of_256(colour: [u8; 3]) -> Color {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let level =
        |part: u8| (0..6).min_by_key(|&index: &u8| LEVELS[usize::from(index)].abs_diff(part)).unwrap_or(0);
    let distance = |other: [u8; 3]| -> u32 {
        (0..3).map(|part| u32::from(other[part].abs_diff(colour[part])).pow(2)).sum()
    };
    let cube = colour.map(level);
    let mean = colour.iter().map(|&part| u32::from(part)).sum::<u32>() / 3;
    let grey = (mean.saturating_sub(3) / 10).min(23) as u8;
    if distance([8 + 10 * grey; 3]) < distance(cube.map(|index| LEVELS[usize::from(index)])) {
        Color::Indexed(232 + grey)
    } else {
        Color::Indexed(16 + 36 * cube[0] + 6 * cube[1] + cube[2])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_fall_back_to_xterms() {
        assert_eq!(nearest_of_256([0xff, 0x87, 0x00]), Color::Indexed(208));
        assert_eq!(nearest_of_256([0x1b, 0x1e, 0x20]), Color::Indexed(234));
    }
}
