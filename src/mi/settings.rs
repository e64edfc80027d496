//! `-gdb-set` and `-gdb-show`, and what the console has set.

use anyhow::Result;
use wavebreak_api::request::GetPrecision;

use super::Handler::{Answers, Runs};
use super::{Call, Commands, Fields, Server, running};
use crate::command::Interpreter;
use crate::protocol::{Job, job};

pub const COMMANDS: Commands = &[("gdb-set", Runs(set)), ("gdb-show", Answers(show))];

const ASYNC_SETTINGS: [&str; 2] = ["mi-async", "target-async"];

impl Server {
    /// Those since the last call, as `=cmd-param-changed` has them.
    pub fn changed_settings(&mut self) -> Vec<Fields> {
        let changed = self.session.interpreter().map(Interpreter::take_changed_settings).unwrap_or_default();
        let describe = |(name, sentence): (_, String)| {
            Fields::new().text("param", name).text("value", value_in(&sentence))
        };
        changed.into_iter().map(describe).collect()
    }
}

fn set(server: &mut Server, call: Call) -> Result<Job> {
    match &call.operands()[..] {
        [] => return call.misused("SETTING VALUE"),
        // VS Code and Eclipse always send these, and give up at an error. Neither changes anything here.
        ["solib-search-path" | "record", ..] => return Ok(job(|_| Ok(()))),
        [name, value @ ..] if ASYNC_SETTINGS.contains(name) && !server.session.is_busy() => {
            server.is_async = !matches!(value, ["off" | "0" | "no"]);
        }
        _ => {}
    }
    running::console_job(server, format!("set {}", call.text), call.focus)
}

fn show(server: &mut Server, call: Call) -> Result<Fields> {
    let on_off = |on| if on { "on" } else { "off" };
    if ASYNC_SETTINGS.contains(&call.text.as_str()) {
        return Ok(Fields::new().text("value", on_off(server.is_async)));
    }
    let sentence = server.session.interpreter()?.output_of(&format!("show {}", call.text))?;
    let fields = Fields::new().text("value", value_in(sentence.trim_end()));
    if call.text != "amdgpu precise-memory" {
        return Ok(fields);
    }
    let is_in_effect = server.session.engine.call(GetPrecision {})?.memory;
    Ok(fields.text("verbose", sentence.trim_end()).text("effective-value", on_off(is_in_effect)))
}

/// Nearly every `show` ends in `is VALUE.` or in a quoted value, perhaps with a remark.
fn value_in(sentence: &str) -> &str {
    let sentence = sentence.split(" (currently ").next().unwrap_or_default();
    if let Some((_, quoted)) =
        [" is \"", " set to \"", " starts in \""].iter().find_map(|lead| sentence.split_once(lead))
    {
        return quoted
            .rsplit_once("; currently ")
            .or(quoted.rsplit_once('"'))
            .map_or(quoted, |(value, _)| value);
    }
    if let Some(directories) = sentence.strip_prefix("Source directories searched: ") {
        return directories;
    }
    if sentence.ends_with("in the debugger's working directory.") {
        return "";
    }
    let Some((_, value)) = sentence.rsplit_once(" is ") else { return sentence };
    value.trim_start_matches("always ").split(',').next().unwrap_or_default().trim_end_matches('.')
}
