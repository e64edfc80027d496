//! What one node accepts from another: messages in both directions, and the invitation.

use wavebreak_link::{FromRank, Invitation, Message, ToRank};

pub fn link(input: &[u8]) -> bool {
    message::<ToRank>(input) | message::<FromRank>(input) | invitation(input)
}

/// Compares bytes, since a message may hold a NaN.
fn message<M: Message>(input: &[u8]) -> bool {
    let Ok(encoded) = M::decode(input).and_then(|message| message.encode()) else { return false };
    let again = M::decode(&encoded).and_then(|message| message.encode());
    assert_eq!(again.ok(), Some(encoded), "a message changes when it is handed on");
    true
}

fn invitation(input: &[u8]) -> bool {
    let rewritten = |text: &str| Invitation::from_text(text).as_ref().map(Invitation::to_text);
    let Some(text) = str::from_utf8(input).ok().and_then(rewritten) else { return false };
    assert_eq!(rewritten(&text), Some(text));
    true
}
