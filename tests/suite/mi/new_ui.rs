//! A front end on a terminal of its own and a user at the prompt share one session, as under Eclipse and gdbgui.

use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

use super::{Client, field, host_program, read_line};
use crate::support::debugger::Debugger;
use crate::support::peer::Peer;
use crate::support::terminal::{CTRL_C, Terminal, open_pair};

#[test]
fn the_front_end_and_the_user_each_see_what_the_other_does() {
    let program = host_program();
    let (master, other_side, path) = open_pair();
    let mut modes = tcgetattr(&other_side).unwrap();
    modes.local_flags.remove(LocalFlags::ECHO);
    tcsetattr(&other_side, SetArg::TCSANOW, &modes).unwrap();
    let new_ui = format!("new-ui mi {}", path.display());
    let mut debugger =
        Debugger::on(&program).flags(["--interpreter", "mi2", "--nx", "-q", "--interpreter", "console"]);
    let user = Terminal::start(debugger.command().args(["-ex", &new_ui, "-ex", "show version"]), 200, 100);
    let mut client = Client { peer: Peer::on(master, read_line) };
    client.until("(gdb)");
    user.wait_for(concat!("wavebreak ", env!("CARGO_PKG_VERSION")));

    user.enter("tbreak square");
    assert_eq!(field(client.until("=breakpoint-created").last().unwrap(), "func"), "square");
    assert_eq!(field(&client.ask("-exec-run"), "reason"), "breakpoint-hit");
    user.wait_for("Temporary breakpoint 1, square (n=1)");
    assert!(client.exchange("-interpreter-exec console \"print 600 + 66\"").concat().contains("666"));

    user.enter("define twice\routput 2 * $arg0\rend\rtwice 4321\rnonsense\rup");
    assert_eq!(field(client.until("=thread-selected").last().unwrap(), "func"), "sum_of_squares");
    let screen = user.wait_for("Undefined command: \"nonsense\"");
    assert!(screen.contains("8642") && !screen.contains("= 666"), "{screen}");
    assert!(!client.peer.history.contains("nonsense"));

    user.enter("run spin");
    client.until("@\"spinning");
    client.send("-exec-interrupt");
    assert_eq!(field(client.until("*stopped").last().unwrap(), "signal-name"), "SIGINT");
    client.send("-exec-continue");
    client.until("*running");
    user.enter("next");
    user.wait_for("The program is running");
    user.send(CTRL_C);
    client.until("*stopped");
    assert_eq!(client.ask("-gdb-exit"), "^exit");
    assert!(user.wait_for_exit().success());
}
