//! The binding against AMD's header, and against stand-ins for the releases that are not at hand.

mod header;
mod releases;
