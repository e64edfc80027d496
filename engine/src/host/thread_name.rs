//! The name that a program has given a thread. Each stop tells it, and opening its file costs as much as a step.

use std::cell::RefCell;
use std::fs::File;
use std::os::unix::fs::FileExt;

use nix::unistd::Pid;

thread_local! {
    static LAST_OPENED: RefCell<Option<(Pid, File)>> = const { RefCell::new(None) };
}

pub fn read(tid: Pid) -> String {
    let name_in = |file: &File| {
        let mut name = [0; 64];
        let length = file.read_at(&mut name, 0).ok()?;
        Some(String::from_utf8_lossy(name[..length].trim_ascii_end()).into_owned())
    };
    LAST_OPENED.with_borrow_mut(|last| {
        let known = last.as_ref().filter(|(known, _)| *known == tid).and_then(|(_, file)| name_in(file));
        let afresh =
            || name_in(&last.insert((tid, File::open(format!("/proc/{tid}/task/{tid}/comm")).ok()?)).1);
        known.or_else(afresh).unwrap_or_default()
    })
}
