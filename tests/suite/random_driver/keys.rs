//! Random keys and mouse events, as a terminal sends them.

use fastrand::Rng;

use super::plan::{Conduct, LARGEST_SCREEN, pick};

/// In single-key mode these edit a value and start the program again.
const MEDDLING: [char; 2] = ['e', 'r'];

/// Arrows, paging, Tab, Escape, Backspace, Delete, the function keys, and chords that neither end a line nor signal.
#[rustfmt::skip]
const SPECIAL: [&str; 40] = [
    "\x1b[A", "\x1b[A", "\x1b[B", "\x1b[B", "\x1b[B", "\x1b[C", "\x1b[C", "\x1b[D", "\x1b[5~", "\x1b[6~", "\x1b[H",
    "\x1b[F", "\t", "\t", "\t", "\x1b[Z", "\x1b[27u", "\x1b[27u", "\x7f", "\x1b[3~", "\x1bOP", "\x1bOS", "\x1b[15~",
    "\x1b[17~", "\x1b[18~", "\x1b[20~", "\x1b[21~", "\x1b[23~", "\x1b[23;2~", "\x1bB", "\x01", "\x0b", "\x12", "\x14",
    "\x17", "\x19", "\x18o", "\x181", "\x182", "波",
];

/// Whatever the keys before have spelled is wiped out, and so never run.
const WIPE_LINE: &str = "\x05\x15";

/// Enter or a click on a value asks for a new one. This closes that dialog, and opens the one for a work-item.
const HARMLESS_DIALOG: &str = "\x03\x1b[18~";

/// For a line editor, where nothing is entered.
pub fn draw_for_prompt(random: &mut Rng) -> String {
    match random.bool() {
        true => pick(random, &SPECIAL).into(),
        false => pick(random, &["b", "i", "p ", "info ", "m", " ", "$", "'", "::"]).into(),
    }
}

pub fn draw_for_panes(random: &mut Rng, conduct: Conduct) -> String {
    match random.u8(..100) {
        0 => pick(random, &["\x18a", "\x18i", "\x18s"]).into(),
        1..8 => format!("{WIPE_LINE}\r"),
        8..12 => {
            let answer = pasted(pick(random, &["0", "1", "70", "-1", "1,1", "$pc", "1 9"]));
            format!("{}{WIPE_LINE}{answer}\r", if conduct == Conduct::Looks { HARMLESS_DIALOG } else { "" })
        }
        12..24 => mouse(random),
        24..55 => pick(random, &SPECIAL).into(),
        _ => match random.char(' '..='~') {
            letter if conduct == Conduct::Looks && MEDDLING.contains(&letter) => "n".into(),
            letter => letter.into(),
        },
    }
}

pub fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// A press, a drag, a move, a turn of the wheel or a release, also beyond the screen's edge.
fn mouse(random: &mut Rng) -> String {
    let (button, end) =
        pick(random, &[(0, 'M'), (0, 'M'), (32, 'M'), (35, 'M'), (64, 'M'), (65, 'M'), (0, 'm')]);
    format!("\x1b[<{button};{};{}{end}", random.u16(1..=LARGEST_SCREEN.0), random.u16(1..=LARGEST_SCREEN.1))
}
