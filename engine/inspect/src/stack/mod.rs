//! Call stacks of threads and waves, and where each frame keeps its registers and variables.

mod activation;
mod call_stack;
mod code;
mod entry_value;
mod folding;
mod frame;
mod id;
mod launch;
mod registers;
mod shared_memory;
mod site;
mod tail_call;
mod thread_local;
mod view;

pub use call_stack::CallStack;
pub use frame::StackFrame;
pub use id::FrameId;
pub use launch::Launch;
pub use registers::{read_registers, saved_registers};
pub use site::Site;
pub use view::LaneView;
