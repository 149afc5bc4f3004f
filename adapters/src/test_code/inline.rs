//! Tests inside source files: Rust's test modules and documentation examples, Python's doctests, and
//! Vitest's in-source tests.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tollgate_workflows::markdown::compile;
use tree_sitter::{Language, Node, Parser};

/// Deeper modules and classes are not looked into.
const MAX_DEPTH: usize = 16;
const VITEST: &str = "import.meta.vitest";

/// Whether examples in documentation count as tests. Many projects never run them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Examples {
    Count,
    Ignore,
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Rust,
    Python,
    Script,
}

/// Each range is of whole lines. A key is the path of an item, and is the same in two versions of a file.
struct Parts<'a> {
    source: &'a str,
    /// In order, each with the key of what holds it.
    tests: Vec<(String, String, Range<usize>)>,
    /// An item with no documentation has an empty range where that would be.
    docs: BTreeMap<String, Range<usize>>,
    /// Where a further test can go.
    ends: BTreeMap<String, usize>,
    seen: BTreeMap<String, usize>,
}

pub(crate) fn may_hold_tests(path: &str) -> bool {
    Syntax::of(path).is_some()
}

/// The source without its items' documentation.
pub(super) fn without_docs(path: &str, source: &str) -> String {
    let parts = Syntax::of(path).map(|syntax| Parts::of(source, syntax));
    let docs = parts.into_iter().flat_map(|it| it.docs.into_values());
    splice(source, docs.map(|range| (range, String::new())).collect())
}

/// `code` with the tests of `tests` in place of its own.
pub(crate) fn graft(path: &str, code: &str, tests: &str, examples: Examples) -> String {
    let syntax = Syntax::of(path).filter(|it| it.is_hinted_at(code) || it.is_hinted_at(tests));
    let Some(syntax) = syntax else { return code.into() };
    let (own, other) = (Parts::of(code, syntax), Parts::of(tests, syntax));
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (key, _, range) in &own.tests {
        let found = other.tests.iter().find(|(its_key, ..)| its_key == key);
        edits.push(match found {
            Some((.., its_range)) => (range.clone(), other.text(its_range).into()),
            None => (own.with_blank_before(range), String::new()),
        });
    }
    for (key, scope, range) in &other.tests {
        let end = own.ends.get(scope).filter(|_| own.tests.iter().all(|it| it.0 != *key));
        edits.extend(
            end.map(|end| (*end..*end, other.text(&other.with_blank_before(range)).into())),
        );
    }
    for (key, range) in own.docs.iter().filter(|_| examples == Examples::Count) {
        let theirs = other.docs.get(key).map(|its_range| other.text(its_range));
        let differs = |it: &&str| syntax.examples(it) != syntax.examples(own.text(range));
        edits.extend(theirs.filter(differs).map(|docs| (range.clone(), docs.into())));
    }
    splice(code, edits)
}

/// Replaces each range by its text.
fn splice(code: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut spliced, mut from) = (String::new(), 0);
    for (range, text) in edits {
        spliced += code.get(from..range.start).unwrap_or_default();
        if !text.is_empty()
            && !spliced.is_empty()
            && !spliced.ends_with('\n')
            && range.start == code.len()
        {
            spliced.push('\n');
        }
        spliced += &text;
        from = from.max(range.end);
    }
    spliced + code.get(from..).unwrap_or_default()
}

impl Syntax {
    fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Self::Rust,
            "py" => Self::Python,
            "js" | "jsx" | "mjs" | "ts" | "tsx" | "mts" => Self::Script,
            _ => return None,
        })
    }

    /// Most files need no parsing.
    fn is_hinted_at(self, source: &str) -> bool {
        match self {
            Self::Rust => source.contains("test") || source.contains("```"),
            Self::Python => source.contains(">>>"),
            Self::Script => source.contains(VITEST),
        }
    }

    fn grammar(self) -> Language {
        match self {
            Self::Rust => tree_sitter_rust::LANGUAGE.into(),
            Self::Python => tree_sitter_python::LANGUAGE.into(),
            Self::Script => tree_sitter_typescript::LANGUAGE_TSX.into(),
        }
    }

    /// The lines of documentation that are run, so that a change to its prose is none to a test.
    fn examples(self, docs: &str) -> Vec<&str> {
        let mut is_inside = false;
        let lines =
            docs.lines().map(|line| line.trim_start_matches([' ', '\t', '/', '!']).trim_end());
        let is_run = |line: &&str| {
            match self {
                Self::Rust if line.starts_with("```") => {
                    is_inside = !is_inside;
                    return true;
                }
                Self::Python if line.starts_with(">>>") || line.is_empty() => {
                    is_inside = !line.is_empty()
                }
                Self::Rust | Self::Python | Self::Script => {}
            }
            is_inside
        };
        lines.filter(is_run).collect()
    }
}

impl<'a> Parts<'a> {
    fn of(source: &'a str, syntax: Syntax) -> Self {
        let (tests, docs, seen) = Default::default();
        let ends = BTreeMap::from([(String::new(), source.len())]);
        let (mut parts, mut parser) = (Self { source, tests, docs, ends, seen }, Parser::new());
        let tree =
            parser.set_language(&syntax.grammar()).ok().and_then(|()| parser.parse(source, None));
        match (tree.as_ref().map(|tree| tree.root_node()), syntax) {
            (Some(root), Syntax::Rust) => parts.add_rust(root, "", 0),
            (Some(root), Syntax::Python) => parts.add_python(root, "", 0),
            (Some(root), Syntax::Script) => parts.add_script(root),
            (None, _) => {}
        }
        parts
    }

    fn add_rust(&mut self, body: Node, scope: &str, depth: usize) {
        static TEST: LazyLock<Regex> = LazyLock::new(|| {
            compile(
                r"^#\[\s*(?:cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\b|(?:\w+::)*(?:\w*test|test_case|quickcheck)\b)",
            )
        });
        let (mut before, mut of_module) = (Vec::new(), Vec::new());
        for node in body.named_children(&mut body.walk()) {
            if self.source_of(node).starts_with("//!") {
                of_module.push(node);
                continue;
            }
            if matches!(node.kind(), "attribute_item" | "line_comment" | "block_comment") {
                before.push(node);
                continue;
            }
            let before = std::mem::take(&mut before);
            let names =
                ["trait", "type", "name", "argument"].map(|it| node.child_by_field_name(it));
            let name = Vec::from_iter(names.into_iter().flatten().map(|it| self.source_of(it)));
            let key = self.key(scope, &format!("{} {}", node.kind(), name.join(" ")));
            let first = before.iter().find(|it| it.kind() == "attribute_item" || self.is_doc(**it));
            let whole = self.lines(*first.unwrap_or(&node), node);
            if before.iter().any(|it| TEST.is_match(self.source_of(*it))) {
                self.tests.push((key, scope.into(), whole));
                continue;
            }
            let docs = before
                .iter()
                .skip_while(|it| !self.is_doc(**it))
                .take_while(|it| self.is_doc(**it));
            let docs = Vec::from_iter(docs.copied());
            let range =
                docs.first().zip(docs.last()).map(|(first, last)| self.lines(*first, *last));
            self.docs.insert(key.clone(), range.unwrap_or(whole.start..whole.start));
            let inner =
                node.child_by_field_name("body").filter(|it| it.kind() == "declaration_list");
            if let Some(inner) = inner.filter(|_| depth < MAX_DEPTH) {
                self.ends.insert(key.clone(), self.line_start(inner.end_byte().saturating_sub(1)));
                self.add_rust(inner, &key, depth + 1);
            }
        }
        let range = of_module.first().zip(of_module.last()).map(|(a, b)| self.lines(*a, *b));
        self.docs.extend(range.map(|range| (format!("{scope}!"), range)));
    }

    fn add_python(&mut self, body: Node, scope: &str, depth: usize) {
        let statements = Vec::from_iter(body.named_children(&mut body.walk()));
        if let Some(first) = statements.iter().find(|it| it.kind() != "comment") {
            let lines = self.lines(*first, *first);
            let is_docstring = first.kind() == "expression_statement"
                && first.named_child(0).is_some_and(|it| it.kind() == "string");
            let end = if is_docstring { lines.end } else { lines.start };
            if depth == 0 || lines.start < first.start_byte() {
                self.docs.insert(scope.into(), lines.start..end);
            }
        }
        for node in statements.into_iter().filter(|_| depth < MAX_DEPTH) {
            let node = node.child_by_field_name("definition").unwrap_or(node);
            if let (Some(name), Some(inner)) =
                (node.child_by_field_name("name"), node.child_by_field_name("body"))
            {
                let key = self.key(scope, self.source_of(name));
                self.add_python(inner, &key, depth + 1);
            }
        }
    }

    fn add_script(&mut self, root: Node) {
        for node in root.named_children(&mut root.walk()) {
            if node
                .child_by_field_name("condition")
                .is_some_and(|it| self.source_of(it).contains(VITEST))
            {
                let key = self.key("", VITEST);
                self.tests.push((key, String::new(), self.lines(node, node)));
            }
        }
    }

    /// Items of the same name are told apart by their order.
    fn key(&mut self, scope: &str, name: &str) -> String {
        let count = self.seen.entry(format!("{scope}/{name}")).or_default();
        *count += 1;
        format!("{scope}/{name}#{count}")
    }

    fn is_doc(&self, node: Node) -> bool {
        self.source_of(node).starts_with("///")
    }

    fn source_of(&self, node: Node) -> &'a str {
        self.text(&node.byte_range())
    }

    fn text(&self, range: &Range<usize>) -> &'a str {
        self.source.get(range.clone()).unwrap_or_default()
    }

    /// From one node to another, with the rest of their lines if nothing else is on those.
    fn lines(&self, first: Node, last: Node) -> Range<usize> {
        let (end, rest) = (last.end_byte(), self.source.get(last.end_byte()..).unwrap_or_default());
        let line = rest.split_inclusive('\n').next().filter(|line| line.trim().is_empty());
        let has_break = self.source_of(last).ends_with('\n');
        self.line_start(first.start_byte())..end + line.filter(|_| !has_break).map_or(0, str::len)
    }

    /// The place itself, if more than indentation is before it.
    fn line_start(&self, at: usize) -> usize {
        let before = self.text(&(0..at)).trim_end_matches([' ', '\t']);
        if before.is_empty() || before.ends_with('\n') { before.len() } else { at }
    }

    fn with_blank_before(&self, range: &Range<usize>) -> Range<usize> {
        let before = self.text(&(0..range.start));
        let blank = ["\n\n", "\n\r\n"].into_iter().find(|it| before.ends_with(it));
        range.start - blank.map_or(0, |it| it.len() - 1)..range.end
    }
}
