//! The host side of a process on x86-64 Linux: ptrace, threads, memory and libraries.

mod aside;
pub mod attach;
mod call;
mod child_signal;
mod children;
pub mod debug_registers;
mod detach;
pub mod disassemble;
pub mod launch;
pub mod live;
pub mod loader;
pub mod machine;
pub mod mailbox;
pub mod mappings;
pub mod out_of_line;
pub mod ptrace;
mod recorded;
mod registers;
mod single_step;
mod system_calls;
pub mod thread;
mod thread_name;
pub mod threads;
pub mod untraced;

pub use child_signal::ChildSignal;
pub use recorded::RecordedThread;

pub const PAGE: u64 = 4096;
