//! How a rank finds the front end: addresses and a secret, in one variable of its environment.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine as _};

use crate::channel::{Receiver, Role, Secret, Sender, secure};

const CONNECT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Invitation {
    secret: Secret,
    addresses: Vec<SocketAddr>,
}

impl Invitation {
    /// Open MPI hands variables with this prefix to each rank, and keeps them off its command lines.
    /// Other launchers hand on all.
    pub const VARIABLE: &str = "OMPI_WAVEBREAK_INVITATION";

    /// The value of the variable. It holds the secret.
    pub fn to_text(&self) -> String {
        let addresses = self.addresses.iter().map(SocketAddr::to_string);
        [BASE64.encode(self.secret)].into_iter().chain(addresses).collect::<Vec<_>>().join(",")
    }

    pub fn from_text(text: &str) -> Option<Invitation> {
        let mut parts = text.split(',');
        let secret = BASE64.decode(parts.next()?).ok()?.try_into().ok()?;
        Some(Invitation { secret, addresses: parts.map(|part| part.parse().ok()).collect::<Option<_>>()? })
    }

    /// Tries all addresses at once, since most networks of one node cannot be reached from another.
    pub fn accept(&self) -> Result<(Sender, Receiver)> {
        let (found, attempts) = mpsc::channel();
        for &address in &self.addresses {
            let found = found.clone();
            thread::spawn(move || {
                found.send((address, TcpStream::connect_timeout(&address, CONNECT_PATIENCE)))
            });
        }
        drop(found);
        let mut failures = Vec::new();
        for (address, stream) in attempts {
            match stream.map_err(Into::into).and_then(|stream| secure(stream, &self.secret, Role::Caller)) {
                Ok(link) => return Ok(link),
                Err(error) => failures.push(format!("{address}: {error}")),
            }
        }
        Err(anyhow!("{}", failures.join("; ")))
    }
}

/// Where the front end waits for its ranks.
pub struct Door {
    listener: TcpListener,
    pub invitation: Invitation,
}

/// Someone who has connected, and has proved nothing yet.
pub struct Visitor {
    stream: TcpStream,
    secret: Secret,
}

impl Door {
    /// With a new secret, on one address or else on each that this machine has in IPv4.
    pub fn open(only: Option<IpAddr>) -> Result<Door> {
        let own = only.unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        let listener = TcpListener::bind((own, 0)).with_context(|| format!("Cannot listen on {own}"))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let addresses: Vec<IpAddr> = match only {
            Some(address) => vec![address],
            None => {
                if_addrs::get_if_addrs()?.iter().map(|found| found.ip()).filter(IpAddr::is_ipv4).collect()
            }
        };
        let mut secret = Secret::default();
        getrandom::fill(&mut secret).map_err(|error| anyhow!("Cannot make a secret: {error}"))?;
        let addresses = addresses.into_iter().map(|address| (address, port).into()).collect();
        Ok(Door { listener, invitation: Invitation { secret, addresses } })
    }

    /// Never waits.
    pub fn next_visitor(&self) -> Result<Option<Visitor>> {
        match self.listener.accept() {
            Ok((stream, _)) => Ok(Some(Visitor { stream, secret: self.invitation.secret })),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::ConnectionAborted) => {
                Ok(None)
            }
            Err(error) => Err(error).context("Cannot take in another rank"),
        }
    }
}

impl Visitor {
    pub fn admit(self) -> Result<(Sender, Receiver)> {
        secure(self.stream, &self.secret, Role::Listener)
    }
}
