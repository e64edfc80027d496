//! Waking a sleeping thread costs more than most requests and stops do, and the next one often comes at once.

use std::cell::Cell;
use std::time::{Duration, Instant};

const LONGEST: Duration = Duration::from_micros(100);
const MOST_MISSES: u32 = 8;

thread_local! {
    /// Misses in a row, and how many chances are still to be passed up for them.
    static RECORD: Cell<(u32, u32)> = const { Cell::new((0, 0)) };
}

/// Looks for a result for a moment. Where that does not pay, as on a busy machine, it soon looks only once.
pub fn briefly<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let (misses, pause) = RECORD.get();
    let mut found = look();
    if found.is_some() || pause > 0 {
        RECORD.set((misses, pause.saturating_sub(1)));
        return found;
    }
    let start = Instant::now();
    while found.is_none() && start.elapsed() < LONGEST {
        std::hint::spin_loop();
        found = look();
    }
    RECORD.set(if found.is_some() { (0, 0) } else { (MOST_MISSES.min(misses + 1), (1 << misses) - 1) });
    found
}

/// Whether this thread's last wait was short enough for `briefly`.
pub(crate) fn is_paying() -> bool {
    RECORD.get() == (0, 0)
}
