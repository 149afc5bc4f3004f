//! The parsers. `workspace/tests/info.rs` reads real commits.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::json;
use tollgate_cases::{cases, line, markdown, text};

use super::places::Place;
use super::*;

fn tree(files: &[&str], links: &[(&str, &str)]) -> Tree {
    Tree {
        blobs: files.iter().map(|path| (path.to_string(), Default::default())).collect(),
        links: links.iter().map(|(path, target)| (path.to_string(), target.to_string())).collect(),
    }
}

#[test]
fn a_path_says_what_a_file_is_and_which_folder_it_is_about() {
    for (path, expected) in [
        ("AGENTS.md", Some((Kind::Instructions, ""))),
        ("claude.md", Some((Kind::Instructions, ""))),
        ("서버/.claude/CLAUDE.md", Some((Kind::Instructions, "서버/"))),
        ("docs/AGENTS.md", Some((Kind::Instructions, "docs/"))),
        ("web/.cursor/rules/ui/forms.mdc", Some((Kind::Rule, "web/"))),
        (".claude/agents/claude.md", Some((Kind::Subagent, ""))),
        (".agents/skills/team/release/SKILL.md", Some((Kind::Skill, ""))),
        (".agents/skills/release/AGENTS.md", None),
        ("docs/agents.md", None),
        ("SUBAGENTS.md", None),
        ("node_modules/left/AGENTS.md", None),
    ] {
        let expected = expected.map(|(kind, folder)| Place { kind, folder: folder.into() });
        assert_eq!(places::of(path), expected, "{path}");
    }
}

#[test]
fn a_rule_s_scope_is_read_as_each_tool_writes_it() {
    let patterns = |all: &[&str]| Scope::Patterns {
        folder: String::new(),
        patterns: all.iter().map(|it| it.to_string()).collect(),
    };
    let always = || Scope::Folder(String::new());
    for (front, expected) in [
        (
            "paths:\n  - \"src/**/*.{ts,tsx}\"\n  - lib/**",
            patterns(&["src/**/*.{ts,tsx}", "lib/**"]),
        ),
        ("paths:\n- **/*.rs\n- *.toml", patterns(&["**/*.rs", "*.toml"])),
        ("paths: [\"a/**\", 'b/**']", patterns(&["a/**", "b/**"])),
        ("globs: [*.go, *.mod]", patterns(&["*.go", "*.mod"])),
        ("description:\nglobs: *.ts,*.{a,b}\nalwaysApply: false", patterns(&["*.ts", "*.{a,b}"])),
        ("applyTo: \"**/*.py, **/*.pyi\"", patterns(&["**/*.py", "**/*.pyi"])),
        ("applyTo: '**'", always()),
        ("globs: *.ts\nalwaysApply: true", always()),
        ("trigger: always_on\ndescription: Tone", always()),
        ("description: Use when: paying\nglobs:", Scope::OnRequest("Use when: paying".into())),
        ("description: >\n  Two\n  lines", Scope::OnRequest("Two lines".into())),
    ] {
        let (path, text) = (".cursor/rules/a.mdc", format!("---\n{front}\n---\nBody"));
        let (read, body) = FrontMatter::split(&text);
        let scope = places::of(path).unwrap().scope(path, &read, &Tree::default());
        assert_eq!((scope, body), (expected, "Body"), "{front}");
    }
}

#[test]
fn imports_are_the_commit_s_own_files_that_are_named_outside_of_code() {
    let files = ["a/x.md", "a/my notes.md", "top.md", "docs/y.md", "a/z.md", "a/k.md", "a/.env"];
    let text = "See @x.md, (@../top.md) and **@docs/y.md**. @my\\ notes.md @k.md를 읽으세요.\n\
                `@z.md` me@z.md @../../z.md @/a/z.md @~/z.md @.env @someone\n\n```\n@z.md\n```\n";
    assert_eq!(
        imports::of("a/CLAUDE.md", text, &tree(&files, &[])),
        ["a/x.md", "top.md", "docs/y.md", "a/my notes.md", "a/k.md"]
    );
}

#[test]
fn links_are_followed_within_the_commit_and_not_in_circles() {
    let links = [
        (".claude/skills", "../shared"),
        ("shared/again", "."),
        ("CLAUDE.md", "AGENTS.md"),
        ("GEMINI.md", "../AGENTS.md"),
        ("a", "b"),
        ("b", "a"),
    ];
    assert_eq!(
        tree(&["AGENTS.md", "shared/x/SKILL.md"], &links).paths(places::is_in_settings_folder),
        [".claude/skills/x/SKILL.md", "AGENTS.md", "CLAUDE.md", "shared/x/SKILL.md"]
    );
}

proptest! {
    #![proptest_config(cases(128))]

    #[test]
    fn a_text_ends_with_its_body(front in text(), body in markdown()) {
        let whole = format!("---\n{front}\n---\n{body}");
        prop_assert!(whole.ends_with(FrontMatter::split(&whole).1));
    }

    #[test]
    fn no_value_adds_a_key_to_front_matter_that_is_written_anew(
        values in btree_map("k[a-z]{1,5}", text(), 1..4),
        body in markdown(),
    ) {
        let value = |text: &String| json!(format!("{text}\n---\nhooks: {text}"));
        let front = FrontMatter(values.iter().map(|(key, it)| (key.clone(), value(it))).collect());
        let written = front.above(&body);
        let (read, rest) = FrontMatter::split(&written);
        prop_assert!(read.0.keys().eq(values.keys()));
        prop_assert_eq!(rest.trim(), body.trim());
    }

    #[test]
    fn a_resolved_path_has_no_link_and_stays_inside(
        links in btree_map("[ab](/[ab])?", "/?([ab]|\\.\\.)(/([ab]|\\.\\.)){0,2}", 0..4),
        path in "([ab]|\\.\\.)(/([ab]|\\.\\.)){0,3}",
    ) {
        let tree = Tree { links, ..Tree::default() };
        if let Some(real) = tree.resolve(&path) {
            prop_assert!(!real.contains("..") && !tree.links.contains_key(&real));
        }
    }

    #[test]
    fn the_text_keeps_to_its_room(
        texts in vec(markdown(), 0..40),
        prompt in line(),
        max_bytes in 0..4_000usize,
    ) {
        let mut all = Instructions::default();
        for (number, text) in texts.into_iter().enumerate() {
            let path = format!(".claude/rules/{number}.md");
            all.files.insert(path.clone(), File { bytes: text.into(), is_executable: false });
            all.documents.push(Document { path, scope: Scope::Folder(String::new()), is_rule: true });
        }
        let focus = Focus::default().and_named_in(&prompt, &all.tree);
        // The heading of the names and their count come on top.
        prop_assert!(all.text(&focus, max_bytes).len() <= max_bytes + 80);
    }
}
