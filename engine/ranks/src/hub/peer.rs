//! The hub's end of the link to one rank.

use std::collections::HashMap;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::Result;
use wavebreak_api::{Event, Failure, Reply, Request};
use wavebreak_link::{FromRank, Hello, Receiver, Sender, ToRank};

use crate::{locked, tell};

pub type Answer = Result<Reply, Failure>;

pub struct Peer {
    pub hello: Hello,
    sender: Mutex<Sender>,
    /// Gone with the link.
    calls: Mutex<Option<Calls>>,
}

#[derive(Default)]
struct Calls {
    last_number: u64,
    unanswered: HashMap<u64, SyncSender<Answer>>,
}

/// A call that has been sent. The channel closes if the rank is lost.
pub struct Pending {
    pub rank: u32,
    pub answer: mpsc::Receiver<Answer>,
}

impl Peer {
    pub fn new(hello: Hello, sender: Sender) -> Arc<Peer> {
        Arc::new(Peer { hello, sender: Mutex::new(sender), calls: Mutex::new(Some(Calls::default())) })
    }

    /// `hear` gets each event before any later reply is passed on, and `None` once the link has gone.
    pub fn listen(
        self: &Arc<Peer>,
        mut receiver: Receiver,
        hear: impl Fn(Option<Event>) + Send + 'static,
    ) -> Result<()> {
        let peer = Arc::clone(self);
        thread::Builder::new().name(format!("rank {}", self.hello.rank)).spawn(move || {
            loop {
                match receiver.receive() {
                    Ok(FromRank::Event(event)) => hear(Some(event)),
                    Ok(FromRank::Reply(number, answer)) => peer.pass_on(number, answer),
                    Ok(FromRank::Hello(_)) | Err(_) => break,
                }
            }
            locked(&peer.sender).close();
            hear(None);
            *locked(&peer.calls) = None;
        })?;
        Ok(())
    }

    fn pass_on(&self, number: u64, answer: Answer) {
        let caller = locked(&self.calls).as_mut().and_then(|calls| calls.unanswered.remove(&number));
        // Not every caller waits.
        let _ = caller.map(|caller| caller.send(answer));
    }

    /// Never waits for the answer, so that all ranks can work at once.
    pub fn call(&self, request: impl Into<Request>) -> Pending {
        let (caller, answer) = mpsc::sync_channel(1);
        let number = locked(&self.calls).as_mut().map(|calls| {
            calls.last_number += 1;
            calls.unanswered.insert(calls.last_number, caller);
            calls.last_number
        });
        if let Some(number) = number {
            self.tell(&ToRank::Call(number, Box::new(request.into())));
        }
        Pending { rank: self.hello.rank, answer }
    }

    pub fn tell(&self, message: &ToRank) {
        tell(&self.sender, message);
    }
}
