//! The files that a plan lists, in any of the ways that agents list them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{is_called, usual_headings};
use crate::markdown::{Section, compile, sections, unescaped};
use crate::text;

/// Stands for a name in a line, so that the words around it can be read.
const MARK: char = '\u{fffc}';
const MAX_FILES: usize = 2_000;

static FILES_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let verbs =
        "change|modif|edit|touch|affect|updat|add|creat|new|delet|remov|renam|involv|impact";
    compile(&format!(
        r"^(list of )?files? (list )?$|\b({verbs})\w* (\w+ ){{0,3}}files? |^files? (\w+ ){{0,4}}({verbs})|(변경|수정|추가|삭제|생성|신규|대상|영향|새).*파일|^파일 ($|목록|변경)"
    ))
});
/// A heading or a label over files that are only read.
static RULING_OUT: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(not|no|t) (to |be )?(chang|modif|touch|edit)|\b(unchanged|untouched|unaffected|read only|to read|for reference) ",
        r"|^ *references? +$|(변경|수정)(하지 않| ?없| 불필요)|참고|제외"
    ))
});
/// The words just before or after some names that say that they stay as they are.
static RULED_OUT: LazyLock<Regex> = LazyLock::new(|| {
    let names = format!(r"{MARK}(?:(?:[\s,*]|and|n?or|와|과|및)*{MARK})*");
    let before = concat!(
        r"no (?:changes?|edits?|modifications?)(?: (?:is|are))?(?: needed| required| necessary)?(?: to| in| for)?",
        r"|(?:not|n't|never|no need to|without)(?: be)? (?:touch|chang|modify|modifi|edit)\w*",
        r"|unchanged|untouched|변경 없음"
    );
    let after = concat!(
        r"(?:(?:is|are|stays?|remains?|will|wo|do|does|must|should|be|left|needs?|requires?) ?)*",
        r"(?:unchanged|untouched|no (?:changes?|edits?)(?: needed| required| expected)?|as (?:it is|is|they are)",
        r"|(?:not|n't)(?: need to| have to)?(?: be)? (?:touch|chang|modif|edit)\w*|read.only|for reference)\s*(?:$|[.,;:)(*|—-])",
        r"|(?:은|는|을|를)?\s*(?:그대로|참고용|(?:변경|수정)(?: ?없|하지 않| 불필요)|건드리지)"
    );
    compile(&format!(r"(?i)(?:{before})[\s:*]*({names})|({names})[\s:*(|—–-]*(?:{after})"))
});
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"`([^`]+)`|\[[^\]`]+\]\(([^):]+)\)|\[([^\]`]+)\]\([^)]*\)|((?:[\w@$+.\[\]/-]|\{[^\s{}]*\})+(?:#L[0-9L-]+)?)",
    )
});

#[derive(Debug, Default)]
pub(in crate::delivery) struct FileList {
    /// Every word of the list that could be a path.
    names: BTreeSet<String>,
    /// The paths that its lines are about. The others may be mere mentions.
    subjects: BTreeSet<String>,
}

impl FileList {
    pub(in crate::delivery) fn read(plan: &str) -> Self {
        let (mut list, mut open, mut skipped) = (Self::default(), None::<usize>, None::<usize>);
        for section in sections(plan) {
            let is_ruling_out = RULING_OUT.is_match(&section.words());
            open = open.filter(|level| is_under(&section, *level));
            skipped = skipped.filter(|level| section.level > *level);
            if open.is_none() && !is_ruling_out && is_about_files(&section) {
                open = Some(section.level);
            }
            if is_ruling_out && !section.heading.contains('`') {
                skipped = skipped.or(Some(section.level));
            }
            if open.is_some() && skipped.is_none() {
                list.add_lines(&unescaped(section.own_source));
            }
        }
        list
    }

    pub(in crate::delivery) fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub(in crate::delivery) fn has(&self, path: &str) -> bool {
        self.names.contains(path)
    }

    pub(in crate::delivery) fn paths(&self) -> impl Iterator<Item = &str> {
        self.subjects.iter().map(String::as_str).take(MAX_FILES)
    }

    /// A folder's line gives its path to the lines that are indented under it, as in a tree.
    fn add_lines(&mut self, text: &str) {
        let mut outer: Vec<(usize, Option<String>)> = Vec::new();
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let column = line.chars().take_while(|c| !c.is_alphanumeric() && *c != '`').count();
            outer.retain(|(its_column, _)| *its_column < column);
            let folder = outer.iter().map(|(_, folder)| folder.as_deref());
            let Some(folder) = folder.collect::<Option<String>>() else { continue };
            let (masked, names) = mask(line);
            let words = masked.to_lowercase().replace(|c: char| !c.is_alphabetic(), " ");
            match names.first() {
                None if RULING_OUT.is_match(&words)
                    && line.trim_end_matches('*').ends_with(':') =>
                {
                    outer.push((column, None));
                }
                Some(name) if name.ends_with('/') => outer.push((column, Some(name.clone()))),
                _ => {}
            }
            self.add_line(&masked, &names, &folder);
        }
    }

    fn add_line(&mut self, masked: &str, names: &[String], folder: &str) {
        let ruled_out = RULED_OUT.captures_iter(masked).filter_map(|it| it.get(1).or(it.get(2)));
        let ruled_out = Vec::from_iter(ruled_out.map(|it| it.range()));
        let (mut is_subject, mut end_of_last) = (true, None);
        for ((at, _), name) in masked.match_indices(MARK).zip(names) {
            let gap = end_of_last.and_then(|end| masked.get(end..at)).unwrap_or_default();
            is_subject &=
                gap.split(|c: char| !c.is_alphabetic()).all(|it| matches!(it, "" | "and"))
                    && !gap.contains([':', '|', '—']);
            end_of_last = Some(at + MARK.len_utf8());
            if ruled_out.iter().any(|range| range.contains(&at)) {
                continue;
            }
            for path in expand_braces(name) {
                let is_whole = path.starts_with(folder);
                let whole = if is_whole { path.clone() } else { format!("{folder}{path}") };
                if is_subject && is_file_name(&path) {
                    self.subjects.insert(whole.clone());
                }
                let is_file = !path.ends_with('/') && !path.contains('*');
                self.names.extend([path, whole].into_iter().filter(|_| is_file));
            }
        }
    }
}

fn is_about_files(section: &Section) -> bool {
    is_called(section, &text!(plan_files)) || FILES_HEADING.is_match(&section.words())
}

/// Labels have no order among themselves, so a list under one goes on until a usual heading.
fn is_under(section: &Section, level: usize) -> bool {
    let is_usual = || usual_headings().iter().any(|heading| is_called(section, heading));
    let is_of_tests = section.is_called("tests") && section.level > level;
    match section.is_label() && section.level <= level {
        true => !is_usual(),
        false => section.level > level && (!section.is_label() || is_of_tests || !is_usual()),
    }
}

/// The line with a mark for each name that could be a path, and those names.
fn mask(line: &str) -> (String, Vec<String>) {
    let mut names = Vec::new();
    let line = line.replace(MARK, "");
    let masked = NAME.replace_all(&line, |found: &Captures| {
        let typed = found.iter().skip(1).flatten().next().map_or("", |it| it.as_str());
        let (name, rest) = without_decoration(typed, found.get(1).is_some());
        if found.get(1).is_none() && !is_file_name(&name) && !name.ends_with('/') {
            return typed.to_owned();
        }
        names.push(name);
        format!("{MARK}{rest}")
    });
    (masked.into_owned(), names)
}

/// Takes off a line number or a member's name. Also gives the words that are glued to a bare path,
/// as Korean and Japanese particles are.
fn without_decoration(typed: &str, is_code: bool) -> (String, &str) {
    static GLUED: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^(.*\.[A-Za-z0-9]+)([^\x00-\x7f][^/]*)$"));
    static PLACE: LazyLock<Regex> = LazyLock::new(|| compile(r"(?::|#L[0-9]| \().*$"));
    let glued = GLUED.captures(typed).filter(|_| !is_code).map(|found| found.extract());
    let (name, rest) = glued.map_or((typed, ""), |(_, [name, rest])| (name, rest));
    let name = PLACE.replace(name.trim(), "");
    let name = name.trim_start_matches("/sandbox/repo/").trim_start_matches("./");
    let name = name.trim_start_matches('/');
    (if is_code { name } else { name.trim_end_matches('.') }.to_owned(), rest)
}

fn is_file_name(name: &str) -> bool {
    static FILE: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r"\.(?:[A-Za-z][\w-]*|\{.*\})$|(?:^|/)(?:[A-Z][a-z]+file|LICENSE|README|CHANGELOG)$",
            r"|(?:^|/)(?:bin|scripts?|tools)/[\w-]+$"
        ))
    });
    FILE.is_match(name) && !name.contains('*') && !["e.g", "i.e"].contains(&name)
}

/// `src/{a,b}.py` stands for two files.
fn expand_braces(name: &str) -> Vec<String> {
    let parts = name.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)));
    match parts.filter(|(_, (choices, _))| choices.contains(',')) {
        Some((start, (choices, end))) => {
            choices.split(',').map(|it| format!("{start}{}{end}", it.trim())).collect()
        }
        None => vec![name.into()],
    }
}
