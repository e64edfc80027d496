//! Reads a file of commands, however an editor has saved it.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::user_files;

const LARGEST: u64 = 16 << 20;

pub fn read(path: &Path) -> Result<String> {
    let name = path.display();
    let is_python = path.extension().is_some_and(|extension| extension == "py");
    ensure!(!is_python, "{name}: wavebreak runs no Python, only files of commands.");
    let bytes = user_files::read_up_to(path, LARGEST).context(name.to_string())?;
    let text = decode(&bytes);
    ensure!(!text.contains('\0'), "{name}: This is not a text file of commands.");
    ensure!(
        bytes.len() as u64 <= LARGEST,
        "{name}: A file of commands may hold {} MiB at most.",
        LARGEST >> 20
    );
    Ok(text)
}

fn decode(bytes: &[u8]) -> String {
    // What is not UTF-8 is most likely Latin-1.
    let latin_1 = || bytes.iter().copied().map(char::from).collect();
    let text = user_files::from_utf16(bytes)
        .or_else(|| String::from_utf8(bytes.into()).ok())
        .unwrap_or_else(latin_1);
    text.trim_start_matches('\u{feff}').trim_end_matches('\x1a').replace("\r\n", "\n").replace('\r', "\n")
}

/// Each command with the number of its first line. A backslash at a line's end joins the next to it.
pub fn lines(text: &str) -> Vec<(usize, String)> {
    let mut commands: Vec<(usize, String)> = Vec::new();
    let mut continues = false;
    for (line, number) in text.lines().zip(1..) {
        let unfinished = line.strip_suffix('\\');
        let line = unfinished.unwrap_or(line);
        match commands.last_mut() {
            Some((_, command)) if continues => command.push_str(line),
            _ => commands.push((number, line.into())),
        }
        continues = unfinished.is_some();
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_and_line_ending_gives_the_same_commands() {
        let utf16: Vec<u8> =
            "\u{feff}echo \\\r\né\r\nrun".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let files: [&[u8]; 4] = [
            &utf16,
            b"echo \\\n\xe9\nrun\n",
            "\u{feff}echo \\\r\né\r\nrun\r\n".as_bytes(),
            "echo \\\ré\rrun".as_bytes(),
        ];
        for file in files {
            assert_eq!(lines(&decode(file)), [(1, "echo é".into()), (3, "run".into())]);
        }
    }
}
