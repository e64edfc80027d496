//! The grid pane.

use vt100::Color;

use super::*;
use crate::grid::program;
use crate::support::gpu::Gpu;
use crate::support::terminal::{DOWN, ENTER};

const LEFT: &str = "\x1b[D";
const MOVE: u8 = 35;
const BLACK: Color = Color::Rgb(0, 0, 0);
const WHITE: Color = Color::Rgb(255, 255, 255);
const RED: Color = Color::Rgb(0xf2, 0x45, 0x3d);
const PURPLE: Color = Color::Rgb(0xb4, 0x5c, 0xff);
const YELLOW: Color = Color::Rgb(0xe8, 0xcc, 0x2e);
/// The image begins below the status line, the title and the tabs.
const IMAGE: (u16, u16) = (1, 3);

impl Session<'_> {
    /// The column and row where `text` begins.
    #[track_caller]
    fn find(&self, text: &str) -> (u16, u16) {
        let screen = self.wait_for(text);
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        (line[..line.find(text).unwrap()].chars().count() as u16, row as u16)
    }

    #[track_caller]
    fn wait_for_pixel(&self, across: u16, down: u16, colour: Color) {
        let has_colour = |screen: &vt100::Screen| {
            screen.cell(IMAGE.1 + down, IMAGE.0 + across).unwrap().bgcolor() == colour
        };
        self.wait_until(&format!("{colour:?} at {across}, {down}"), has_colour);
    }
}

#[test]
fn a_local_is_multi_watched_and_its_nan_gets_the_focus() {
    let (gpu, program) = (Gpu::kind("gfx90a"), program("-O0"));
    let session = Session::open(Debugger::on_gpu(&gpu, &program), &program, 130, 44);
    session.run("break @odd; break @ratio; run cube; tui watch ratio");
    session.wait_for_row(&["ratio", "watch"]);
    session.go_to("locals");
    session.send("m");
    session.wait_for_row(&[" 1 ratio ", "min 1", "max 2", "NaN 1", "inf 0"]);
    session.wait_for_row(&["selected", "(11,5,1) = nan"]);
    session.wait_for_row(&["z ", "● 1 of 0..1"]);
    session.wait_for("128 inactive");
    session.wait_for_pixel(0, 0, YELLOW);
    session.wait_for_pixel(4, 0, WHITE);

    session.send(&format!("<{LEFT}{LEFT}{DOWN}"));
    session.wait_for_row(&["selected", "(9,6,0) = 1"]);
    session.wait_for_pixel(4, 2, BLACK);
    session.send(&format!("N{ENTER}"));
    session.wait_for("group (1,0,0) item [3,5,1]");
    session.wait_for_row(&["selected", "(11,5,1) = nan", "◆ focus"]);
    session.wait_for("◆nan");

    session.send(&format!("aid{ENTER}"));
    session.wait_for_row(&[" 1 ratio ", " 2 id ", "min 1", "max 255"]);
    session.send("c");
    session.wait_for_row(&[" 2 id ", "min 0", "max 255"]);
    session.wait_until_gone("128 inactive");
    session.send(&format!("/2,3{ENTER}"));
    session.wait_for_row(&["selected", "(2,3,0) = 50"]);
    session.send("t");
    session.wait_for_row(&["selected", "(11,5,1) = nan"]);
    session.send("D");
    session.wait_until_gone(" 1 ratio ");
    session.send("D");
    session.wait_for("─ Wavefronts");
}

#[test]
fn the_mouse_hovers_selects_and_moves_the_range() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let session = Session::open(Debugger::on_gpu(&gpu, &program), &program, 130, 44);
    session.run("break @after_blur; run blur; view in 48x16");
    session.wait_for("zoom 1:1");
    session.wait_for_output("\x1b[?1003h");
    session.mouse(MOVE, IMAGE.0 + 20, IMAGE.1 + 3);
    session.wait_for_row(&["selected", "[0][0] = 0", "hovered", "[6][20] = 32"]);
    session.mouse(0, IMAGE.0 + 30, IMAGE.1 + 5);
    session.wait_for_row(&["selected", "[10][30] = 50"]);
    session.wait_for_row(&[" 27 ", " 30 ", " 33 "]);

    let (column, row) = session.find("─●");
    session.mouse(0, column + 1, row);
    session.mouse(32, column + 10, row);
    session.wait_for_pixel(1, 1, RED);
    session.send(&format!("{SINGLE_KEYS}e{CLEAR_LINE}0 49{ENTER}"));
    session.wait_for("[10][30] = 50, above the range");
    session.wait_for_pixel(47, 7, PURPLE);
    session.send("0");
    session.wait_for_row(&["range", " 0 ", " 77"]);
    session.send("3P");
    session.wait_for_row(&["selected", "[15][47] = 77, above the range"]);
    session.mouse(64, IMAGE.0, IMAGE.1);
    session.wait_for("zoom 2:1");
    let written = session.bytes_written();
    session.send("D");
    session.wait_for_output_beyond(written, "\x1b[?1003l");
}

#[test]
fn one_outlier_stays_visible_zoomed_out_without_colour_at_80_by_24() {
    let (gpu, program) = (Gpu::any(), program("-O0"));
    let session = Session::open(Debugger::on_gpu(&gpu, &program), &program, 80, 24);
    session.run("tui theme none; capture @swept value; break @after_sweep; run sweep 32");
    session
        .run("view stored; set var stored[5000] = 8.7e9; set var stored[8000] = -1e9; diff stored capture 1");
    session.wait_for("differences 2");
    session.wait_for_row(&["selected", "[5000]: 8.7e9 against"]);
    session.send(&format!("{SINGLE_KEYS}N"));
    session.wait_for_row(&["selected", "[8000]: -1e9 against"]);
    session.send("t");
    session.wait_for_row(&["max 8.7e9", "outliers 2"]);
    let screen = session.wait_for("zoom 1:");
    let image = screen.lines().skip(4).take_while(|line| !line.contains("zoom 1:")).collect::<String>();
    assert_eq!(['<', '>'].map(|mark| image.matches(mark).count()), [1, 1], "{screen}");
    for (columns, rows) in [(20, 8), (3, 5), (200, 12), (80, 24)] {
        session.resize(columns, rows);
        session.send("+x");
    }
    session.send(":tui copy grid copied\r");
    session.wait_for("lines of Grid to copied");
    let copied = std::fs::read_to_string(session.debugger.directory().join("copied")).unwrap();
    assert!(copied.contains("2 outliers:\n  [5000] = 8.7e9"), "{copied}");
}
