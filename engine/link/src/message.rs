//! What travels on the link, as MessagePack: JSON has no NaN, and no paths that are not UTF-8.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wavebreak_api::{Event, Failure, Reply, Request};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum ToRank {
    /// Served in turn; the reply has the same number.
    Call(u64, Box<Request>),
    Cancel,
    /// The session is over: end the program, and leave.
    Leave,
    /// There is room for so many more lines of `dprintf`.
    Room(usize),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum FromRank {
    /// Comes first.
    Hello(Hello),
    Reply(u64, Result<Reply, Failure>),
    Event(Event),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub version: String,
    pub rank: u32,
    /// How many ranks the job has.
    pub size: u32,
    pub node: String,
    pub program: PathBuf,
    /// Quoted for a shell.
    pub arguments: String,
}

/// Not generic, so that the code for every request and reply is compiled once, here.
pub trait Message: Sized {
    fn encode(&self) -> Result<Vec<u8>>;
    fn decode(bytes: &[u8]) -> Result<Self>;
}

/// Far more than any reply has, and little enough for a thread's stack.
const DEEPEST: usize = 64;

macro_rules! messages {
    ($($name:ty),*) => {$(
        impl Message for $name {
            fn encode(&self) -> Result<Vec<u8>> {
                Ok(rmp_serde::to_vec_named(self)?)
            }

            fn decode(bytes: &[u8]) -> Result<Self> {
                let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes);
                decoder.set_max_depth(DEEPEST);
                Ok(Self::deserialize(&mut decoder)?)
            }
        }
    )*};
}

messages!(ToRank, FromRank);

#[cfg(test)]
mod tests {
    use wavebreak_api::request::{AskEach, Interrupt};

    use super::*;

    #[test]
    fn numbers_that_are_not_finite_survive() {
        let reply = Reply::EvaluateAcrossWave(Box::new(vec![Some(f64::INFINITY), None]));
        let message = FromRank::Reply(7, Ok(reply));
        assert_eq!(FromRank::decode(&message.encode().unwrap()).unwrap(), message);
    }

    #[test]
    fn endless_nesting_is_refused() {
        let wrap = |request, _| Box::new(AskEach { request }.into());
        let message = ToRank::Call(1, (0..DEEPEST).fold(Box::new(Interrupt {}.into()), wrap));
        assert!(ToRank::decode(&message.encode().unwrap()).is_err());
    }
}
