//! Reads one of the Khronos Group's XML registries.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

use crate::tables::{Declaration, Function, Tables, parse_number, tidy_type};

pub fn read(path: &Path, tables: &mut Tables) -> Result<()> {
    let text = std::fs::read_to_string(path).with_context(|| format!("Cannot read {}", path.display()))?;
    let document = Document::parse(&text)?;
    let within = |parent: &'static str, tag: &'static str| {
        let nodes = document.descendants().filter(move |node| node.has_tag_name(tag));
        nodes.filter(move |node| node.parent().is_some_and(|outer| outer.has_tag_name(parent)))
    };

    tables.typedefs.extend(within("types", "type").filter_map(typedef));
    for constant in within("enums", "enum") {
        let value = constant.attribute("value").and_then(parse_number);
        if let Some((name, value)) = constant.attribute("name").zip(value) {
            let groups = constant.attribute("group").into_iter().flat_map(|groups| groups.split(','));
            tables.add_constant(name, value, groups);
        }
    }
    let deprecated = deprecated_commands(&document);
    for command in within("commands", "command") {
        let declarations =
            |tag| command.children().filter(move |node| node.has_tag_name(tag)).map(declaration);
        let Declaration { name, ty, .. } = declarations("proto").next().context("A command has no name.")?;
        let is_deprecated = deprecated.contains(&*name);
        let parameters = declarations("param").collect();
        tables.functions.insert(name, Function { result: ty, parameters, is_deprecated });
    }
    Ok(())
}

/// Those that the core profile has removed, and no later version has brought back.
fn deprecated_commands<'a>(document: &'a Document) -> HashSet<&'a str> {
    let mut removed = HashSet::new();
    let is_version = |node: &Node| node.has_tag_name("feature") && node.attribute("api") == Some("gl");
    for change in document.descendants().filter(is_version).flat_map(|version| version.children()) {
        let commands = change.children().filter(|node| node.has_tag_name("command"));
        for name in commands.filter_map(|command| command.attribute("name")) {
            if change.has_tag_name("remove") {
                removed.insert(name);
            } else if change.attribute("profile") != Some("compatibility") {
                removed.remove(name);
            }
        }
    }
    removed
}

fn typedef(node: Node) -> Option<(String, String)> {
    let (before, name, _) = around_name(node);
    let target = before.strip_prefix("typedef ").filter(|target| !target.contains('{'))?;
    (!name.is_empty()).then(|| (name, tidy_type(target)))
}

fn declaration(node: Node) -> Declaration {
    let (before, name, after) = around_name(node);
    let ty = tidy_type(&if after.contains('[') { before + "*" } else { before });
    let group = if ty == "GLboolean" { Some("Boolean") } else { node.attribute("group") };
    Declaration { group: group.filter(|_| !ty.contains('*')).map(String::from), name, ty }
}

/// The text before an element's `<name>`, in it and after it.
fn around_name(node: Node) -> (String, String, String) {
    let parts: Vec<_> = node.children().collect();
    let name = parts.iter().position(|part| part.has_tag_name("name")).unwrap_or(parts.len());
    let text = |parts: &[Node]| parts.iter().filter_map(Node::text).collect();
    let (before, rest) = parts.split_at(name);
    let (name, after) = rest.split_at(rest.len().min(1));
    (text(before), text(name), text(after))
}
