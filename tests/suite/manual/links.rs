//! Every link in the manual leads somewhere, and the README leads to every page.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::ROOT;

fn pages_in(directory: &Path) -> Vec<PathBuf> {
    let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { pages_in(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// Each link's file, and its anchor if it has one.
fn links(page: &Path) -> Vec<(PathBuf, Option<String>)> {
    let text = fs::read_to_string(page).unwrap();
    let code = Regex::new(r"(?s)```.*?```|`[^`]*`").unwrap();
    let link = Regex::new(r"\]\(([^)#:\s]*)(?:#([^)]+))?\)").unwrap();
    let file = |name: &str| if name.is_empty() { page.to_owned() } else { page.with_file_name(name) };
    link.captures_iter(&code.replace_all(&text, ""))
        .map(|found| (file(&found[1]), found.get(2).map(|anchor| anchor.as_str().into())))
        .collect()
}

/// As forges make them from the headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings =
        text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_matches(['#', ' ']));
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    headings.map(|heading| heading.to_lowercase().replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn every_link_has_its_file_and_heading() {
    let root = Path::new(ROOT);
    let mut broken = Vec::new();
    for page in pages_in(&root.join("docs")).into_iter().chain([root.join("README.md")]) {
        for (file, anchor) in links(&page) {
            if !file.exists() || anchor.as_ref().is_some_and(|anchor| !anchors(&file).contains(anchor)) {
                broken.push(format!("{}: {} {anchor:?}", page.display(), file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page() {
    let root = Path::new(ROOT);
    let linked: Vec<_> = links(&root.join("README.md")).into_iter().map(|(file, _)| file).collect();
    let mut pages = pages_in(&root.join("docs"));
    pages.retain(|page| !linked.contains(page));
    assert!(pages.is_empty(), "README.md lacks {pages:?}");
}
