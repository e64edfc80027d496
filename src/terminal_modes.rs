//! The sequences that change how a terminal behaves, and those that undo them.

/// The alternate screen, with no wrapping: a glyph of disputed width must not scroll it.
pub const ENTER_PANES: &str = "\x1b[?1049h\x1b[?7l";
/// Clicks, drags and the wheel, but not mere movement, which would flood a slow link.
pub const ENABLE_MOUSE: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
/// Mere movement too, which is asked for only while a pane shows what is under the pointer.
pub const ENABLE_HOVER: &str = "\x1b[?1003h";
pub const DISABLE_HOVER: &str = "\x1b[?1003l\x1b[?1000h\x1b[?1002h";
pub const LEAVE_PANES: &str =
    "\x1b[?1003l\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[0m\x1b[?7h\x1b[?1049l\x1b[?25h";
pub const ENABLE_PASTE: &str = "\x1b[?2004h";
pub const DISABLE_PASTE: &str = "\x1b[?2004l";
pub const CLEAR: &str = "\x1b[0m\x1b[2J";
/// The cursor is hidden, and a terminal that can do so shows the frame all at once.
pub const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l";
pub const END_FRAME: &str = "\x1b[?2026l";
/// The colours are saved with it.
const SAVE_PLAIN_CURSOR: &str = "\x1b[0m\x1b7";

/// Undoes whichever are in force. Leaving the alternate screen restores the cursor even if that was not in use.
pub const UNDO_ALL: [&str; 4] = [SAVE_PLAIN_CURSOR, END_FRAME, DISABLE_PASTE, LEAVE_PANES];
