//! Messages over TCP under the Noise protocol, keyed by a secret that both ends have.

use std::io::{BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use snow::{Builder, StatelessTransportState};
use socket2::{SockRef, TcpKeepalive};

use crate::Message;

pub type Secret = [u8; 32];

/// Fresh keys for each connection, which nobody can work out without the secret.
const PROTOCOL: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";
const LONGEST_RECORD: usize = u16::MAX as usize;
const TAG_LENGTH: usize = 16;
/// Twice the largest piece of memory that an engine reads at once.
const LONGEST_MESSAGE: usize = 512 << 20;
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(60);
/// A node that has not answered for this long is lost.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);
const BETWEEN_PROBES: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Caller,
    Listener,
}

pub struct Sender {
    stream: TcpStream,
    keys: Arc<StatelessTransportState>,
    records: u64,
}

pub struct Receiver {
    stream: BufReader<TcpStream>,
    keys: Arc<StatelessTransportState>,
    records: u64,
}

/// Fails unless the other end has the same secret.
pub fn secure(mut stream: TcpStream, secret: &Secret, role: Role) -> Result<(Sender, Receiver)> {
    stream.set_nodelay(true)?;
    let socket = SockRef::from(&stream);
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(BETWEEN_PROBES).with_interval(BETWEEN_PROBES))?;
    socket.set_tcp_user_timeout(Some(LONGEST_SILENCE))?;
    stream.set_read_timeout(Some(HANDSHAKE_PATIENCE))?;

    let builder = Builder::new(PROTOCOL.parse()?).psk(0, secret)?;
    let mut handshake =
        if role == Role::Caller { builder.build_initiator() } else { builder.build_responder() }?;
    let mut buffer = [0; 256];
    while !handshake.is_handshake_finished() {
        if handshake.is_my_turn() {
            let length = handshake.write_message(&[], &mut buffer)?;
            stream.write_all(&record(&buffer[..length]))?;
        } else {
            let proof = read_record(&mut stream)?;
            handshake.read_message(&proof, &mut buffer).context("it does not know this run's secret")?;
        }
    }
    stream.set_read_timeout(None)?;
    let keys = Arc::new(handshake.into_stateless_transport_mode()?);
    let receiver =
        Receiver { stream: BufReader::new(stream.try_clone()?), keys: Arc::clone(&keys), records: 0 };
    Ok((Sender { stream, keys, records: 0 }, receiver))
}

impl Sender {
    pub fn send(&mut self, message: &impl Message) -> Result<()> {
        self.send_encoded(&message.encode()?)
    }

    /// A record that is not full ends a message.
    pub fn send_encoded(&mut self, message: &[u8]) -> Result<()> {
        let pieces = message.chunks_exact(LONGEST_RECORD - TAG_LENGTH);
        let last = pieces.remainder();
        for piece in pieces.chain([last]) {
            let mut sealed = vec![0; piece.len() + TAG_LENGTH];
            self.keys.write_message(self.records, piece, &mut sealed)?;
            self.records += 1;
            self.stream.write_all(&record(&sealed))?;
        }
        Ok(())
    }

    /// Ends the link both ways, which wakes whoever waits to receive.
    pub fn close(&self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

impl Receiver {
    /// After an error the link is of no more use.
    pub fn receive<M: Message>(&mut self) -> Result<M> {
        let mut message = Vec::new();
        loop {
            let sealed = read_record(&mut self.stream)?;
            let start = message.len();
            ensure!(start < LONGEST_MESSAGE, "a message is longer than {} MiB", LONGEST_MESSAGE >> 20);
            message.resize(start + sealed.len().saturating_sub(TAG_LENGTH), 0);
            self.keys
                .read_message(self.records, &sealed, &mut message[start..])
                .context("a message was changed")?;
            self.records += 1;
            if sealed.len() < LONGEST_RECORD {
                return M::decode(&message);
            }
        }
    }
}

fn record(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

fn read_record(stream: &mut impl Read) -> Result<Vec<u8>> {
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    let mut bytes = vec![0; u16::from_be_bytes(length).into()];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::thread;

    use wavebreak_api::Event;

    use super::*;
    use crate::FromRank;

    type End = Result<(Sender, Receiver)>;

    fn connect(callers: Secret, listeners: Secret) -> (End, End) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let caller = thread::spawn(move || secure(stream, &callers, Role::Caller));
        let listener = secure(listener.accept().unwrap().0, &listeners, Role::Listener);
        (caller.join().unwrap(), listener)
    }

    fn notice(length: usize) -> FromRank {
        FromRank::Event(Event::Notice("secret".chars().cycle().take(length).collect()))
    }

    #[test]
    fn messages_of_any_length_arrive_whole() {
        let (caller, listener) = connect([1; 32], [1; 32]);
        let ((mut sender, _), (_, mut receiver)) = (caller.unwrap(), listener.unwrap());
        let lengths = || (LONGEST_RECORD - 48..LONGEST_RECORD - 24).chain([0, 2 * LONGEST_RECORD]);
        thread::spawn(move || lengths().for_each(|length| sender.send(&notice(length)).unwrap()));
        lengths().for_each(|length| assert!(receiver.receive::<FromRank>().unwrap() == notice(length)));
    }

    #[test]
    fn neither_end_accepts_another_secret() {
        let (caller, listener) = connect([1; 32], [2; 32]);
        assert!(caller.is_err() && listener.is_err());
    }

    #[test]
    fn a_record_is_unreadable_and_cannot_be_sent_again() {
        let (caller, listener) = connect([1; 32], [1; 32]);
        let ((mut sender, _), (_, mut receiver)) = (caller.unwrap(), listener.unwrap());
        sender.send(&notice(60)).unwrap();
        let overheard = read_record(&mut receiver.stream).unwrap();
        assert!(!overheard.windows(6).any(|bytes| bytes == b"secret"));

        sender.stream.write_all(&record(&overheard).repeat(2)).unwrap();
        assert_eq!(receiver.receive::<FromRank>().unwrap(), notice(60));
        assert!(receiver.receive::<FromRank>().is_err());
    }
}
