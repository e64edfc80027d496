//! The config file, themes, and what comes back in the next session.

use std::fs;
use std::path::PathBuf;

use vt100::Color;

use super::*;
use crate::support::terminal::{ENTER, UP};

fn with_files<'a>(program: &'a Program, files: &[(&str, &str)]) -> Debugger<'a> {
    let debugger = Debugger::on(program);
    fs::create_dir_all(debugger.directory().join("wavebreak/themes")).unwrap();
    for (name, text) in files {
        fs::write(debugger.directory().join("wavebreak").join(name), text).unwrap();
    }
    debugger
}

fn colours(screen: &vt100::Screen) -> Vec<Color> {
    let cells = (0..24).flat_map(|row| (0..80).filter_map(move |column| screen.cell(row, column)));
    cells.flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]).collect()
}

impl<'a> Session<'a> {
    /// Leaves, and gives the same command line and directories for another session.
    fn quit(self) -> Debugger<'a> {
        self.run("set confirm off; quit");
        assert!(self.wait_for_exit().success());
        self.debugger
    }
}

fn state_file(debugger: &Debugger) -> PathBuf {
    let files: Vec<_> = fs::read_dir(debugger.directory().join("wavebreak/programs")).unwrap().collect();
    assert_eq!(files.len(), 1);
    files[0].as_ref().unwrap().path()
}

#[test]
fn a_config_and_a_theme_work_as_windows_saves_them() {
    let program = host_program();
    let config = "\u{feff}Theme = \"Mine\"\r\nLayout = \"Narrow\"\r\nMouse = False\r\n[Keys]\r\nf2 = \":print 6 * 7\"\r\n\
                  \"ctrl+g\" = \"Continue\"\r\nF5 = \"none\"\r\n[Layouts]\r\nnarrow = \"stack 1 cmd 1\"\r\n";
    let theme = "\u{feff}Inherits = \"Light\"\r\n[Palette]\r\nBackground = \"#FFEEDD\"\r\n";
    let session = Session::open(
        with_files(&program, &[("config.toml", config), ("themes/Mine.TOML", theme)]),
        &program,
        80,
        24,
    );
    let screen = session.wait_until("the user's hint", |screen| text_of(screen).contains("Ctrl+G run"));
    assert!(text_of(&screen).contains("─ Stack") && !text_of(&screen).contains("warning"));
    assert_eq!(screen.cell(5, 5).unwrap().bgcolor(), Color::Rgb(0xff, 0xee, 0xdd));
    assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    session.send(&format!("{F5}\x1bOQ"));
    assert!(session.wait_for("$1 = 42").contains(" not started "));
    session.send("\x07");
    session.wait_for(" exited ");
}

#[test]
fn a_wrong_config_names_file_line_and_key() {
    let program = host_program();
    let config = "```toml\ntheme = \"mine\"\nmouse = maybe\nasci = true\n[keys]\nF2 = \"leap\"\n";
    let files = [("config.toml", config), ("themes/mine.toml", "[styles]\nkeyword = \"bold puce\"\n")];
    let session = Session::open(with_files(&program, &files), &program, 200, 40);
    for problem in [
        "config.toml:1: ```toml: ",
        "config.toml:3: mouse: ",
        "config.toml:4: asci: no such setting",
        "config.toml:6: F2: no action",
        "mine.toml:2: keyword: \"puce\"",
    ] {
        session.wait_for(problem);
    }
    session.send(F5);
    session.wait_for(" exited ");
}

#[test]
fn a_config_may_nest_only_so_deep_and_a_theme_be_only_so_large() {
    let program = host_program();
    let (config, theme) = (format!("theme = \"mine\"\ndeep = {}", "[".repeat(100_000)), "#".repeat(2 << 20));
    let files = [("config.toml", &*config), ("themes/mine.toml", &*theme)];
    let session = Session::open(with_files(&program, &files), &program, 200, 40);
    session.wait_for("config.toml:2: deep: ");
    session.wait_for("mine.toml: is not read: it may hold 1 MiB at most");
}

#[test]
fn the_look_suits_the_terminal() {
    let program = host_program();
    let screen_with = |variables: &[(&str, &str)]| {
        let mut debugger = Debugger::on(&program);
        debugger.command().envs(variables.iter().copied());
        let session = Session::open(debugger, &program, 80, 24);
        session.run("break @call; run");
        session.wait_until("the locals", |screen| text_of(screen).contains("{x = 3"))
    };
    let plain = screen_with(&[("NO_COLOR", "1"), ("LC_ALL", "C")]);
    assert!(colours(&plain).iter().all(|&colour| colour == Color::Default));
    assert!(text_of(&plain).is_ascii() && text_of(&plain).contains(&format!("* {} >", program.line("call"))));
    let basic = colours(&screen_with(&[("TERM", "linux"), ("COLORTERM", "")]));
    assert!(
        basic.contains(&Color::Idx(2))
            && basic.iter().all(|colour| matches!(colour, Color::Default | Color::Idx(..16)))
    );
    assert!(
        colours(&screen_with(&[("TERM", "screen-256color"), ("STY", "1.session")]))
            .contains(&Color::Idx(234))
    );

    let session = Session::open(Debugger::on(&program), &program, 80, 24);
    for (theme, colour) in
        [("light", Color::Rgb(0xfb, 0xfb, 0xf8)), ("color-blind", Color::Rgb(0xa9, 0xc9, 0xff))]
    {
        session.run(&format!("tui theme {theme}"));
        session.wait_until(theme, |screen| colours(screen).contains(&colour));
    }
}

#[test]
fn breakpoints_watches_history_and_layout_come_back() {
    let program = host_program();
    let first = Session::open(Debugger::on(&program), &program, 80, 24);
    first.run("break add if left == 3; tbreak main; tui watch left * 11; winwidth src 30; print 6 * 7");
    first.wait_for("$1 = 42");
    let second = Session::open(first.quit(), &program, 80, 24);
    second.wait_for("Restored 1 breakpoint");
    second.send(&format!("{UP}{UP}{UP}{ENTER}{F5}"));
    second.wait_for_row(&["left * 11", "33"]);
    second.wait_until("the divider", |screen| screen.cell(3, 30).unwrap().contents() == "│");
    second.run("print $1");
    second.wait_for("$2 = 42");

    let debugger = second.quit();
    let saved = fs::read(state_file(&debugger)).unwrap();
    let third = Session::open(debugger.flags(["-nx"]), &program, 80, 24);
    third.run("info breakpoints; break main");
    third.wait_for("No breakpoints");
    let debugger = third.quit();
    assert_eq!(fs::read(state_file(&debugger)).unwrap(), saved);

    let mut batch = Debugger::on(&program);
    batch.command().env("XDG_STATE_HOME", debugger.directory());
    assert!(batch.run("info breakpoints; break main").output.contains("No breakpoints"));
    assert_eq!(fs::read(state_file(&debugger)).unwrap(), saved);
}

#[test]
fn the_first_format_is_read_and_a_later_one_left_alone() {
    let program = host_program();
    let debugger = Session::open(Debugger::on(&program), &program, 120, 24).quit();
    let file = state_file(&debugger);
    fs::write(&file, include_str!("state-1.json")).unwrap();
    let session = Session::open(debugger, &program, 120, 24);
    session.wait_for_row(&["○ 2", "screen.cpp:14", "disabled"]);
    session.send(F5);
    session.wait_for_row(&["left * 11", "33", "● 1", "if left == 3"]);
    session.wait_for("restored commands ran");
    session.send(UP);
    session.wait_for("(wavebreak) print 6 * 7");
    session.send(ENTER);

    let debugger = session.quit();
    let later = include_str!("state-1.json").replace("\"version\": 1", "\"version\": 999");
    fs::write(&file, &later).unwrap();
    let session = Session::open(debugger, &program, 300, 24);
    session.wait_for("a newer wavebreak wrote it");
    let _directories = session.quit();
    assert_eq!(fs::read_to_string(&file).unwrap(), later);
}
