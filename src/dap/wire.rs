//! Messages as they travel: a `Content-Length` header, an empty line, and that much JSON.

use std::io::{BufRead, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::protocol::Outlet;
use crate::text::clean;

const LENGTH_HEADER: &str = "content-length:";
/// Of a line that is no header, only so much of its end is kept: the next header may be there.
const LONGEST_HEADER: usize = 1024;
/// An error must have a number. Ours are told apart by their words.
const ERROR_ID: u32 = 1;

/// What a response repeats of its request. It is empty if that could not be read.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Heading {
    pub seq: i64,
    pub command: String,
}

#[derive(Debug)]
pub struct Malformed {
    pub heading: Heading,
    pub reason: String,
}

impl Malformed {
    fn unknown(reason: impl Into<String>) -> Malformed {
        Malformed { heading: Heading::default(), reason: reason.into() }
    }
}

/// After a fault it skips to the next header, so one bad message costs no other.
pub struct Reader<R> {
    input: R,
    largest: u64,
    /// What is being skipped has been complained about.
    is_lost: bool,
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Json, Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        let length = match self.read_headers()? {
            Ok(length) => length,
            Err(malformed) => return Some(Err(malformed)),
        };
        if length > self.largest {
            let reason = format!("The message has {length} bytes; the limit is {}.", self.largest);
            return Some(Err(Malformed { heading: self.skim(length), reason }));
        }
        let mut body = Vec::new();
        self.input.by_ref().take(length).read_to_end(&mut body).ok()?;
        let message = serde_json::from_slice(&body);
        self.is_lost = message.is_err();
        Some(message.map_err(|error| Malformed::unknown(format!("The message is not JSON: {error}."))))
    }
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R, largest: u64) -> Reader<R> {
        Reader { input, largest, is_lost: false }
    }

    fn read_headers(&mut self) -> Option<Result<u64, Malformed>> {
        let mut length = None;
        loop {
            let line = self.read_line()?.to_lowercase();
            if let Some((_, number)) = line.rsplit_once(LENGTH_HEADER) {
                (length, self.is_lost) = (number.trim().parse().ok(), false);
            } else if line.trim().is_empty() {
                match length {
                    Some(length) => return Some(Ok(length)),
                    None if std::mem::replace(&mut self.is_lost, true) => {}
                    None => return Some(Err(Malformed::unknown("The message has no valid Content-Length."))),
                }
            }
        }
    }

    fn read_line(&mut self) -> Option<String> {
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            line.drain(..line.len().saturating_sub(LONGEST_HEADER));
            let read = self.input.by_ref().take(LONGEST_HEADER as u64).read_until(b'\n', &mut line);
            read.ok().filter(|&length| length > 0)?;
        }
        Some(String::from_utf8_lossy(&line).into())
    }

    /// Finds out whose body this is without keeping it. Its length may be a lie, so that is not waited for.
    fn skim(&mut self, length: u64) -> Heading {
        self.is_lost = true;
        if !self.input.fill_buf().is_ok_and(|bytes| bytes.starts_with(b"{")) {
            return Heading::default();
        }
        let mut body = serde_json::Deserializer::from_reader(self.input.by_ref().take(length));
        Heading::deserialize(&mut body).unwrap_or_default()
    }
}

pub fn framed(message: &Json) -> String {
    let body = message.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// Numbers and sends messages, from any thread.
#[derive(Clone)]
pub struct Writer {
    outlet: Outlet,
    sent: Arc<AtomicU64>,
}

impl Writer {
    pub fn new(outlet: Outlet) -> Writer {
        Writer { outlet, sent: Arc::default() }
    }

    pub fn event(&self, name: &str, body: Json) {
        self.send(json!({ "type": "event", "event": name, "body": body }));
    }

    pub fn output(&self, category: &str, text: &str) {
        self.event("output", json!({ "category": category, "output": text }));
    }

    /// An editor shows the `error` of the body, and keeps `message` for itself.
    pub fn respond(&self, request: &Heading, result: Result<Json, String>) {
        let (success, message) = (result.is_ok(), result.as_ref().err().cloned());
        self.send(json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": success,
            "message": message,
            "body": result.unwrap_or_else(|error| json!({ "error": { "id": ERROR_ID, "format": error } })),
        }));
    }

    pub fn send(&self, mut message: Json) {
        tidy(&mut message);
        self.outlet.write(|| {
            message["seq"] = (self.sent.fetch_add(1, Ordering::Relaxed) + 1).into();
            framed(&message)
        });
    }
}

/// Leaves out the optional fields that have no value, and makes all text safe to show.
fn tidy(json: &mut Json) {
    match json {
        Json::Object(fields) => {
            fields.retain(|name, value| !value.is_null() || name == "dataId");
            fields.values_mut().for_each(tidy);
        }
        Json::Array(items) => items.iter_mut().for_each(tidy),
        Json::String(text) => *text = clean(text).into(),
        _ => {}
    }
}
