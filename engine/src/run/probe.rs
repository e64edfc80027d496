//! When to look at waves again. They tell of their stops, but not of waiting, nor of their ends.

use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Probe {
    pub due: Instant,
    wait: Duration,
}

impl Probe {
    pub fn new() -> Probe {
        Probe::after(FIRST_WAIT)
    }

    fn after(wait: Duration) -> Probe {
        Probe { due: Instant::now() + wait, wait }
    }

    /// Whether it is time to look. Each look is followed by a longer wait.
    pub fn take_turn(&mut self) -> bool {
        let is_due = self.due <= Instant::now();
        if is_due {
            *self = Probe::after(LONGEST_WAIT.min(2 * self.wait));
        }
        is_due
    }

    pub fn has_waited_long(&self) -> bool {
        self.wait == LONGEST_WAIT
    }
}
