//! The link between a front end and the engines on other nodes.
//!
//! Only the front end listens, and only until every rank has joined. Both ends prove that they know
//! the run's secret, and all that follows is encrypted.

mod channel;
mod invitation;
mod message;

pub use channel::{Receiver, Sender};
pub use invitation::{Door, Invitation, Visitor};
pub use message::{FromRank, Hello, Message, ToRank};
